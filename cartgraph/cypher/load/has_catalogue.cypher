// Whether a catalogue lists any product.
RETURN EXISTS { (:Product {listed: true}) } AS found
