"""Rewrite the managed server's lock file: `python scripts/lock_jars.py`. Needs Maven.

Maven resolves Neo4j's dependency tree once, here, so that a user's machine only fetches the jars and checks their sums.
"""

import hashlib
import subprocess
import tempfile
from pathlib import Path

NEO4J = "5.26.30"
BROWSER = "5.24.0"
LOCK = Path(__file__).parents[1] / "cartgraph" / "graphstore" / "server" / "jars.lock"

POM = f"""
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>cartgraph</groupId><artifactId>server</artifactId><version>0</version>
  <dependencies>
    <dependency><groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{NEO4J}</version></dependency>
    <dependency>
      <groupId>org.neo4j.client</groupId><artifactId>neo4j-browser</artifactId><version>{BROWSER}</version>
    </dependency>
  </dependencies>
</project>
"""
COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "pom.xml").write_text(POM, encoding="utf-8")
        options = ["-DincludeScope=runtime", "-DoutputDirectory=jars", "-Dmdep.useRepositoryLayout=true"]
        subprocess.run(["mvn", "--batch-mode", "--strict-checksums", COPY, *options], cwd=scratch, check=True)
        folder = Path(scratch, "jars")
        lines = [
            f"{jar.relative_to(folder).as_posix()} {hashlib.sha256(jar.read_bytes()).hexdigest()}\n"
            for jar in sorted(folder.rglob("*.jar"))
        ]
    header = f"# Neo4j {NEO4J}: each jar's path in a Maven repository, and its SHA-256. Made by scripts/lock_jars.py.\n"
    LOCK.write_text(header + "".join(lines), encoding="utf-8")
    print(f"Locked {len(lines)} jars in {LOCK}")


if __name__ == "__main__":
    main()
