// The properties $keys of the shop's node, which say what is published. There is no row before the first publish.
MATCH (shop:Cartgraph {id: 'shop'}) WHERE shop.model_version IS NOT NULL
RETURN [key IN $keys | shop[key]] AS publication
