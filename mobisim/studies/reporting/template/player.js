// Draws a `Day`, and wires up the controls.

const element = (id) => document.getElementById(id);
const INK = "#1d2733", MUTED = "#5b6675", LOST = "#c8402f";
const COUNT = new Intl.NumberFormat("en");

// Maps nodes to the screen. A long, thin city is turned to lie along the page.
class View {
  constructor(day) {
    this.day = day;
    const mean = (of) => day.used.reduce((sum, node) => sum + of(node), 0) / day.used.length;
    const middleX = mean((n) => day.x[n]), middleY = mean((n) => day.y[n]);
    const dx = (n) => day.x[n] - middleX, dy = (n) => day.y[n] - middleY;
    const xx = mean((n) => dx(n) ** 2), yy = mean((n) => dy(n) ** 2), xy = mean((n) => dx(n) * dy(n));
    this.longAxis = this.alongStreets(Math.atan2(2 * xy, xx - yy) / 2);
  }

  // Returns the nearest direction of the street grid, if there is a clear one close by.
  alongStreets(angle) {
    const { x, y, tail, head } = this.day;
    let cos = 0, sin = 0;
    tail.forEach((from, edge) => {
      const turn = 4 * (Math.atan2(y[head[edge]] - y[from], x[head[edge]] - x[from]) - angle);
      cos += Math.cos(turn);
      sin += Math.sin(turn);
    });
    return cos > 0.3 * tail.length ? angle + Math.atan2(sin, cos) / 4 : angle;
  }

  fit(width, height) {
    const upright = this.framing(0, width, height), turned = this.framing(this.longAxis, width, height);
    Object.assign(this, { width, height }, turned.scale > 1.25 * upright.scale ? turned : upright);
    this.fitted = this.scale;
    this.zoom(1);
  }

  framing(angle, width, height) {
    const { x, y, used } = this.day, cos = Math.cos(angle), sin = Math.sin(angle);
    const u = Float64Array.from(x, (_, n) => x[n] * cos + y[n] * sin);
    const v = Float64Array.from(x, (_, n) => x[n] * sin - y[n] * cos);
    const [[left, right], [top, bottom]] = [u, v].map((axis) => used.reduce(
      ([low, high], n) => [Math.min(low, axis[n]), Math.max(high, axis[n])], [Infinity, -Infinity],
    ));
    const spread = right > left || bottom > top;
    const scale = spread ? Math.min((width - 40) / (right - left), (height - 40) / (bottom - top)) : 1e-3;
    return { angle, u, v, scale, neededHeight: (bottom - top) * scale, middleU: (left + right) / 2, middleV: (top + bottom) / 2 };
  }

  // Zooms about a point that lies (dx, dy) from the middle of the screen.
  zoom(factor, dx = 0, dy = 0) {
    const scale = Math.min(200 * this.fitted, Math.max(this.fitted / 4, this.scale * factor));
    const kept = scale / this.scale - 1;
    this.scale = scale;
    this.pan(-dx * kept, -dy * kept);
  }

  pan(dx, dy) {
    this.middleU -= dx / this.scale;
    this.middleV -= dy / this.scale;
    this.x = this.u.map((u) => this.width / 2 + (u - this.middleU) * this.scale);
    this.y = this.v.map((v) => this.height / 2 + (v - this.middleV) * this.scale);
  }
}

function scratch(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return canvas.getContext("2d", { willReadFrequently: true });
}

// Returns the pixels of all that stands still.
function backdrop(day, view, facts) {
  const size = [view.width, view.height].map((side) => Math.ceil(side * devicePixelRatio));
  const pen = scratch(...size), { x, y } = view;
  pen.fillStyle = "#fbfcfd";
  pen.fillRect(0, 0, ...size);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.strokeStyle = "#d3d9e0";
  pen.lineWidth = Math.min(3, 0.8 * Math.sqrt(view.scale / view.fitted));
  pen.beginPath();
  day.tail.forEach((tail, edge) => {
    pen.moveTo(x[tail], y[tail]);
    pen.lineTo(x[day.head[edge]], y[day.head[edge]]);
  });
  pen.stroke();
  pen.fillStyle = INK;
  day.depots.forEach((node) => pen.fillRect(x[node] - 5, y[node] - 5, 10, 10));
  Object.assign(pen, { fillStyle: MUTED, font: "12px sans-serif", textAlign: "center" });
  if (facts.unitM) {
    const pixelM = facts.unitM / view.scale, power = 10 ** Math.floor(Math.log10(120 * pixelM));
    const lengthM = power * [5, 2, 1].find((step) => step * power <= 120 * pixelM);
    pen.fillRect(16, view.height - 14, lengthM / pixelM, 1.5);
    const label = lengthM < 1000 ? `${lengthM} m` : `${lengthM / 1000} km`;
    pen.fillText(label, 16 + lengthM / pixelM / 2, view.height - 20);
  }
  if (facts.north) {
    pen.translate(32, 32);
    pen.fillText("N", 17 * Math.sin(view.angle), 4 - 17 * Math.cos(view.angle));
    pen.rotate(view.angle);
    pen.fill(new Path2D("M0 -9L6 9L0 5L-6 9Z"));
  }
  return pen.getImageData(0, 0, ...size);
}

const SHAPES = {
  dot: "M-1 0A1 1 0 0 0 1 0A1 1 0 0 0 -1 0",
  drone: "M0 -1.1L1.1 0.9L-1.1 0.9Z",
  cross: "M-1 -1L1 1M1 -1L-1 1",
};
const PHASES = 4; // positions within a pixel, each way, so that slow vehicles glide

// Returns a function that blends a shape into an image. For thousands of small shapes this is
// several times quicker than a canvas's own drawing, unless that has a graphics card.
function stamp(shape, colour, radius, outlined = false) {
  const ratio = devicePixelRatio, half = Math.ceil((radius + 1) * ratio), side = 2 * half + 1;
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  const pen = scratch(side, side), path = new Path2D(SHAPES[shape]);
  const masks = Array.from({ length: PHASES * PHASES }, (_, phase) => {
    pen.reset();
    pen.translate(half + phase % PHASES / PHASES, half + Math.floor(phase / PHASES) / PHASES);
    pen.scale(radius * ratio, radius * ratio);
    pen.lineWidth = 1.1 / radius;
    if (outlined) pen.stroke(path); else pen.fill(path);
    return pen.getImageData(0, 0, side, side).data.filter((_, at) => at % 4 === 3);
  });
  return ({ data, width, height }, x, y) => {
    const column = Math.floor(x *= ratio), row = Math.floor(y *= ratio);
    if (column < half || row < half || column >= width - half || row >= height - half) return;
    const mask = masks[Math.floor((y - row) * PHASES) * PHASES + Math.floor((x - column) * PHASES)];
    for (let down = 0, cell = 0; down < side; down++) {
      let at = 4 * ((row - half + down) * width + column - half);
      for (let across = 0; across < side; across++, at += 4) {
        const cover = mask[cell++];
        if (!cover) continue;
        data[at] += (red - data[at]) * cover >> 8;
        data[at + 1] += (green - data[at + 1]) * cover >> 8;
        data[at + 2] += (blue - data[at + 2]) * cover >> 8;
      }
    }
  };
}

class Player {
  constructor(day, facts) {
    Object.assign(this, { day, facts, view: new View(day), timeS: facts.firstS, playing: false });
    element("time").max = Math.ceil(facts.durationS);
    element("speed").value = day.home.length > 200 || facts.durationS < 3600 ? "30" : "120";
    element("play").disabled = false;
    element("legend").replaceChildren();
    const moved = (state) => state === RESTING || day.state.includes(state);
    this.counts = [
      ...facts.states.map((s, state) => this.key("●", s.colour, s.label, moved(state))),
      this.key("○", MUTED, "Open orders", day.markLost.includes(0)),
      this.key("✕", LOST, "Recently unserved", day.markLost.includes(1)),
    ];
    this.key("▲", MUTED, "Drone", day.flies.includes(1));
    this.key("■", INK, "Depot", day.depots.length > 0);
    this.listen();
    this.fit();
  }

  key(symbol, colour, label, shown) {
    const [item, swatch, count] = ["li", "i", "b"].map((tag) => document.createElement(tag));
    swatch.textContent = symbol;
    swatch.style.color = colour;
    item.append(swatch, label, count);
    if (shown) element("legend").append(item);
    return count;
  }

  listen() {
    const canvas = element("fleet"), { view } = this;
    const moving = (change) => (event) => { change(event); this.redraw(); };
    const about = (event) => [event.offsetX - view.width / 2, event.offsetY - view.height / 2];
    element("play").onclick = () => this.play(!this.playing);
    element("time").oninput = (event) => { this.timeS = Number(event.target.value); this.draw(); };
    element("zoom-in").onclick = moving(() => view.zoom(1.6));
    element("zoom-out").onclick = moving(() => view.zoom(1 / 1.6));
    element("zoom-fit").onclick = () => this.fit();
    canvas.ondblclick = moving((event) => view.zoom(2, ...about(event)));
    const drag = moving((event) => view.pan(event.movementX, event.movementY));
    canvas.onpointermove = (event) => { if (event.buttons) drag(event); };
    canvas.onwheel = (event) => {
      if (!event.ctrlKey) return; // a plain wheel scrolls the page
      event.preventDefault();
      view.zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15, ...about(event));
      this.redraw();
    };
    addEventListener("resize", () => this.fit());
  }

  fit() {
    const stage = element("stage"), width = Math.max(100, stage.clientWidth);
    const tallest = Math.min(600, width);
    this.view.fit(width, tallest);
    const height = Math.round(Math.min(tallest, Math.max(340, this.view.neededHeight + 110)));
    stage.style.setProperty("--height", `${height}px`);
    this.view.fit(width, height);
    this.redraw();
  }

  redraw() {
    const { day, view, facts } = this, closer = (view.scale / view.fitted) ** 0.4;
    const radius = Math.min(6.5, Math.max(1.6, 15 / day.home.length ** 0.27) * closer);
    if (radius * devicePixelRatio !== this.stampedPixels) this.cutStamps(radius);
    this.backdrop = backdrop(day, view, facts);
    const { width, height } = this.backdrop;
    this.image = new ImageData(width, height);
    Object.assign(element("fleet"), { width, height });
    this.draw();
  }

  cutStamps(radius) {
    const small = Math.max(1.8, 0.55 * radius), { states } = this.facts;
    this.stamps = ["dot", "drone"].map((shape) => states.map((s) => stamp(shape, s.colour, radius)));
    this.markStamps = [stamp("dot", MUTED, small, true), stamp("cross", LOST, small, true)];
    this.stampedPixels = radius * devicePixelRatio;
  }

  draw() {
    const { day, timeS, image } = this, { x, y } = this.view;
    image.data.set(this.backdrop.data);
    const marks = day.marksAt(timeS), counts = [0, 0, 0, 0];
    marks.forEach((nodes, kind) => nodes.forEach((n) => this.markStamps[kind](image, x[n], y[n])));
    for (let vehicle = 0; vehicle < day.home.length; vehicle++) {
      const { state, a, b, share } = day.locate(vehicle, timeS);
      if (state === OFF_DUTY) continue;
      counts[state]++;
      this.stamps[day.flies[vehicle]][state](image, x[a] + share * (x[b] - x[a]), y[a] + share * (y[b] - y[a]));
    }
    element("fleet").getContext("2d").putImageData(image, 0, 0);
    [...counts, ...marks.map((nodes) => nodes.length)].forEach((count, row) => {
      this.counts[row].textContent = COUNT.format(count);
    });
    const minutes = Math.floor((this.facts.openingS + timeS) / 60);
    element("clock").value = `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}`;
    element("time").value = timeS;
  }

  play(playing) {
    this.playing = playing;
    element("play").textContent = playing ? "Pause" : "Play";
    cancelAnimationFrame(this.frame);
    if (!playing) return;
    if (this.timeS >= this.facts.durationS) this.timeS = 0;
    let last;
    const step = (now) => {
      // A hidden tab gets no frames, and should not jump when it returns.
      const elapsedS = Math.min(0.25, (now - (last ?? now)) / 1000);
      last = now;
      this.timeS = Math.min(this.facts.durationS, this.timeS + elapsedS * element("speed").value);
      this.draw();
      if (this.timeS < this.facts.durationS) this.frame = requestAnimationFrame(step);
      else this.play(false);
    };
    this.frame = requestAnimationFrame(step);
  }
}

const facts = JSON.parse(element("day").textContent);
unpack(facts).then((columns) => { window.player = new Player(new Day(columns), facts); });
