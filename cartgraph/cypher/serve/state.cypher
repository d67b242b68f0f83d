// What a server's caches depend on: the publication (the properties $keys), the last change to the catalogue or the
// rules, the number of products, the next time at which a rule starts or ends, and the number of unloads.
MATCH (shop:Cartgraph {id: 'shop'}) WHERE shop.model_version IS NOT NULL
RETURN [key IN $keys | shop[key]] AS publication,
  // The count also reveals the blocks of a load that was killed before it could set the time.
  toString(coalesce(shop.catalogue_changed, shop.loaded, '')) + ' ' + COUNT { ()-[:BLOCK_RULE]->() } AS changed,
  COUNT { (:Product) } AS products,
  COLLECT {
    MATCH (rule:Rule) UNWIND [rule.from, rule.until] AS time
    WITH time WHERE time > timestamp()
    RETURN min(time)
  }[0] AS next_rule_change,
  coalesce(shop.unloads, 0) AS unloads
