"""The command that reruns NACF's experiments, on small files in each of the public layouts."""

import sys

import pytest

from benchmarks.papers import nacf
from cartgraph.graphstore.graph_reader import read_graph

# Ten users like five items each, of the items 0 to 9. Entities 10 and 11 are their genres.
LIKES = [(user, (user + step) % 10) for user in range(10) for step in range(5)]
FACTS = [f"{item}\tgenre\t{10 + item % 2}" for item in range(10)]
INDEXED = {"item_index2entity_id.txt": [f"{100 + item}\t{item}" for item in range(10)], "kg.txt": FACTS}
LAYOUTS = {
    "user_artists.dat": ["userID\tartistID\tweight", "1\t999\t7", *(f"{u}\t{100 + i}\t7" for u, i in LIKES)],
    "ratings.csv": [
        *("userId,movieId,rating,timestamp", "1,999,5.0,1112486027", "0,109,3.5,1112486027"),
        *(f"{u},{100 + i},4.0,1112486027" for u, i in LIKES),
    ],
    "ratings_final.txt": ["0\t9\t0", *(f"{u}\t{i}\t1" for u, i in LIKES)],
}


@pytest.mark.parametrize("source", LAYOUTS)
def test_a_layout_gives_the_papers_graph_and_its_tables(source, workspace, tmp_path, monkeypatch, capsys):
    beside = {"kg_final.txt": FACTS} if source == "ratings_final.txt" else INDEXED
    for name, lines in {source: LAYOUTS[source], **beside}.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    nacf.load(tmp_path / source, workspace)
    read_graph(workspace.store).save(tmp_path)
    (tmp_path / "source.txt").write_text(source)

    options = ["--out", str(tmp_path / "runs"), "--parts", "table4", "data", "--only", "popular", "--seeds", "0", "1"]
    monkeypatch.setattr(sys, "argv", ["nacf", str(tmp_path), *options])
    nacf.main()
    printed = capsys.readouterr().out
    assert "10 users, 10 items, 100 labelled pairs, 12 entities, 1 relations, 10 triples" in printed
    assert all(f"| popular{variant} | 0." in printed for variant in ("", " data=20%"))
