"""What a shop would write by hand: an async FastAPI route over the README's query. http_reads.py compares with it."""

import os

from fastapi import FastAPI
from neo4j import AsyncGraphDatabase

QUERY = """
MATCH (c:Customer {id: $customer})-[r:RECOMMENDED]->(p:Product)
WHERE r.version = c.version AND p.available
RETURN p.id, p.name, r.score, r.reason ORDER BY r.rank LIMIT 10
"""

app = FastAPI()
driver = AsyncGraphDatabase.driver(
    os.environ["NEO4J_URI"], auth=(os.environ["NEO4J_USERNAME"], os.environ["NEO4J_PASSWORD"])
)


@app.get("/recommend")
async def recommend(customer: str) -> list[dict]:
    records, _, _ = await driver.execute_query(QUERY, customer=customer, database_="neo4j", routing_="r")
    return [record.data() for record in records]
