// Mark loads as being taken back, so that nothing more is added to them.
MATCH (load:CartgraphLoad) WHERE load.number IN $loads
SET load.state = 'unloading'
