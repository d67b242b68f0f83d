// Where the nodes go.

const ROOM = { x: 108, y: 74 }; // for a node and its label
const MARGIN = { x: 130, y: 90 };

/** The size to fill: the window's, or one of the same shape that has room for every node. */
function frame(cy, count) {
  const [width, height] = [Math.max(cy.width() - MARGIN.x, 200), Math.max(cy.height() - MARGIN.y, 200)];
  const needed = Math.sqrt((1.25 * count * ROOM.x * ROOM.y) / (width * height));
  const scale = Math.max(needed, Math.min(1, 3 * needed));
  return { width: width * scale, height: height * scale };
}

/** A force layout that starts from where the nodes are, so that the same steps give the same picture. */
export function spread(cy, added) {
  if (added.length === cy.nodes().length) {
    cy.layout({ name: "breadthfirst", circle: true, roots: cy.nodes(".start"), fit: false }).run();
  } else {
    added.forEach((node, i) => {
      const { x, y } = node.neighborhood("node").not(added).position() ?? { x: 0, y: 0 };
      node.position({ x: x + 60 * Math.cos(i), y: y + 60 * Math.sin(i) });
    });
  }
  const numIter = cy.nodes().length > 150 ? 150 : 800;
  cy.layout({ name: "cose", animate: false, fit: false, numIter, idealEdgeLength: 70, nodeRepulsion: 30000 }).run();
  const points = cy.nodes().map((node) => ({ ...node.position() }));
  const size = frame(cy, points.length);
  stretch(points, "x", size.width);
  stretch(points, "y", size.height);
  separate(points, size);
  cy.nodes().positions((_, i) => points[i]);
}

/** Columns from left to right, for paths that read as a sentence. A third of four sits low, out of the others' way. */
export function inColumns(cy, columns) {
  const { width, height } = frame(cy, cy.nodes().length);
  const size = frame(cy, 2 * columns.flat().length);
  const across = Math.max(size.width - 40, 150 * (columns.length - 1));
  const most = Math.max(...columns.map((keys) => keys.length));
  const step = Math.min(Math.max(size.height / most, 52), 120);
  columns.forEach((keys, column) => {
    const x = width / 2 + across * (column / (columns.length - 1) - 0.5);
    const top = columns.length === 4 && column === 2 ? most / 2 + 1 - keys.length : (1 - keys.length) / 2;
    // Nothing may sit on the line between the two ends, where the customer's own edge to the product runs.
    const aside = column % (columns.length - 1) && Number.isInteger(top) ? 0.5 : 0;
    keys.forEach((key, row) => cy.$id(key).position({ x, y: height / 2 + step * (top + aside + row) }));
  });
}

function stretch(points, axis, length) {
  const values = points.map((point) => point[axis]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  for (const point of points) point[axis] = high > low ? (length * (point[axis] - low)) / (high - low) : length / 2;
}

/** Pushes apart nodes whose labels would overlap. */
function separate(points, { width, height }) {
  for (let round = 0; round < 120; round++) {
    points.forEach((a, i) => {
      for (let j = 0; j < i; j++) {
        const b = points[j];
        const [dx, dy] = [(a.x - b.x) / ROOM.x || 0.01, (a.y - b.y) / ROOM.y || 0.01];
        const distance = Math.sqrt(dx * dx + dy * dy);
        if (distance >= 1) continue;
        const push = (1 - distance) / distance / 2;
        a.x += dx * push * ROOM.x;
        b.x -= dx * push * ROOM.x;
        a.y += dy * push * ROOM.y;
        b.y -= dy * push * ROOM.y;
      }
      a.x = Math.min(Math.max(a.x, 0), width);
      a.y = Math.min(Math.max(a.y, 0), height);
    });
  }
}
