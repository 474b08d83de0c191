// Where each vehicle is at any time. The page holds only the ends of legs; streets are found here.

async function unpack({ data, sizes }) {
  const text = atob(data), zipped = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) zipped[i] = text.charCodeAt(i);
  const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const n = bytes.length / 4, numbers = new Int32Array(n), columns = {};
  for (let i = 0; i < n; i++) {
    numbers[i] = bytes[i] | bytes[n + i] << 8 | bytes[2 * n + i] << 16 | bytes[3 * n + i] << 24;
  }
  let first = 0;
  for (const [name, size] of sizes) columns[name] = numbers.subarray(first, first += size);
  return columns;
}

// Returns the first index from `low` to `high` whose value exceeds `value`, or `high`.
function after(sorted, value, low = 0, high = sorted.length) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1; else high = middle;
  }
  return low;
}

class Heap {
  constructor(room) {
    this.keys = new Float64Array(room);
    this.items = new Int32Array(room);
    this.size = 0;
  }

  push(key, item) {
    const { keys, items } = this;
    let at = this.size++;
    for (let up; at && keys[up = (at - 1) >> 1] > key; at = up) {
      keys[at] = keys[up];
      items[at] = items[up];
    }
    keys[at] = key;
    items[at] = item;
  }

  pop() {
    const { keys, items } = this, top = items[0], last = --this.size;
    let at = 0;
    for (let down; (down = 2 * at + 1) < last; at = down) {
      if (down + 1 < last && keys[down + 1] < keys[down]) down++;
      if (keys[down] >= keys[last]) break;
      keys[at] = keys[down];
      items[at] = items[down];
    }
    keys[at] = keys[last];
    items[at] = items[last];
    return top;
  }
}

// Shortest roads by A*. Edges are sorted by their tails.
class Router {
  constructor({ x, y, tail, head, lengthCm }) {
    Object.assign(this, { x, y, head, lengthCm, search: 0, heap: new Heap(tail.length + 1) });
    this.first = Int32Array.from({ length: x.length + 1 }, (_, node) => after(tail, node - 1));
    this.best = new Float64Array(x.length);
    [this.previous, this.seen, this.done] = [0, 0, 0].map(() => new Int32Array(x.length));
    // No edge is shorter than this many centimetres a unit, so the estimate never overshoots.
    this.pace = tail.reduce((least, from, edge) => {
      const gap = this.gap(from, head[edge]);
      return gap ? Math.min(least, lengthCm[edge] / gap) : least;
    }, 1e6);
  }

  gap(a, b) {
    return Math.sqrt((this.x[a] - this.x[b]) ** 2 + (this.y[a] - this.y[b]) ** 2);
  }

  // Returns the nodes on the way, and how far along each is.
  route(from, to) {
    const { best, previous, seen, done, heap, first, head, lengthCm } = this, search = ++this.search;
    heap.size = best[from] = 0;
    seen[from] = search;
    heap.push(0, from);
    for (let node; heap.size && (node = heap.pop()) !== to;) {
      if (done[node] === search) continue;
      done[node] = search;
      for (let edge = first[node]; edge < first[node + 1]; edge++) {
        const next = head[edge], through = best[node] + lengthCm[edge];
        if (done[next] === search || (seen[next] === search && best[next] <= through)) continue;
        seen[next] = search;
        best[next] = through;
        previous[next] = node;
        heap.push(through + this.pace * this.gap(next, to), next);
      }
    }
    const nodes = [to];
    while (nodes.at(-1) !== from) nodes.push(previous[nodes.at(-1)]);
    return { nodes: nodes.reverse(), along: nodes.map((node) => best[node]) };
  }
}

const RESTING = 3, OFF_DUTY = -1;

class Day {
  constructor(columns) {
    Object.assign(this, columns);
    this.router = this.tail.length ? new Router(columns) : null;
    this.firstLeg = new Int32Array(this.home.length + 1);
    this.startS = new Int32Array(this.to.length);
    this.legs.forEach((count, vehicle) => {
      const last = this.firstLeg[vehicle + 1] = this.firstLeg[vehicle] + count;
      for (let leg = last - count, clock = 0; leg < last; clock += this.driveS[leg++]) {
        this.startS[leg] = clock += this.pauseS[leg];
      }
    });
    let clock = 0;
    this.markS = this.markGapS.map((gap) => clock += gap);
    this.longestMarkS = this.markForS.reduce((a, b) => Math.max(a, b), 0);
    this.paths = Array.from(this.home, () => ({ leg: -1 }));
  }

  // Returns a vehicle's state, and its place: `share` of the way from node `a` to node `b`.
  locate(vehicle, timeS) {
    const first = this.firstLeg[vehicle];
    const leg = after(this.startS, timeS, first, this.firstLeg[vehicle + 1]) - 1;
    if (leg < first || timeS >= this.startS[leg] + this.driveS[leg]) {
      const node = leg < first ? this.home[vehicle] : this.to[leg];
      const working = timeS >= this.onS[vehicle] && timeS <= this.offS[vehicle];
      return { state: working ? RESTING : OFF_DUTY, a: node, b: node, share: 0 };
    }
    if (this.paths[vehicle].leg !== leg) {
      const from = leg > first ? this.to[leg - 1] : this.home[vehicle], to = this.to[leg];
      const straight = this.flies[vehicle] || !this.router;
      const path = straight ? { nodes: [from, to], along: [0, 1] } : this.router.route(from, to);
      this.paths[vehicle] = { leg, nodes: path.nodes, along: path.along };
    }
    const { nodes, along } = this.paths[vehicle];
    const gone = along.at(-1) * (timeS - this.startS[leg]) / this.driveS[leg];
    const next = after(along, gone, 1, along.length - 1);
    const share = (gone - along[next - 1]) / (along[next] - along[next - 1] || 1);
    return { state: this.state[leg], a: nodes[next - 1], b: nodes[next], share };
  }

  // Returns the nodes of the marks that show at a time: open orders, then unserved requests.
  marksAt(timeS) {
    const found = [[], []], last = after(this.markS, timeS);
    for (let mark = after(this.markS, timeS - this.longestMarkS); mark < last; mark++) {
      if (timeS < this.markS[mark] + this.markForS[mark]) {
        found[this.markLost[mark]].push(this.markNode[mark]);
      }
    }
    return found;
  }
}
