// Every rule, with how many products it applies to.
MATCH (rule:Rule)
RETURN properties(rule) AS rule ORDER BY rule.line, rule.id
