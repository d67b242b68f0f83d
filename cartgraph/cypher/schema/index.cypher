// Lets a short list be filled from the products in stock without a scan.
CREATE INDEX cartgraph_Product_available IF NOT EXISTS FOR (product:Product) ON (product.available)
