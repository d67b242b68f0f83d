// Delete the lists of repeated events of loads made before $cutoff. What they repeat can no longer be taken back.
MATCH (load:CartgraphLoad) WHERE load.time < $cutoff
WITH max(load.number) AS permanent
MATCH (repeats:CartgraphRepeats) WHERE repeats.number <= permanent
DELETE repeats
