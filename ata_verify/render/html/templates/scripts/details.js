// The panel of the chosen parameter.

const CONTROLS_PAGE_SIZE = 12;
const MAX_INLINE_FORM_LENGTH = 200;

function createCommand() {
  return createElement("pre", data.command);
}

function explainZero(row) {
  if (!data.isFinite) return `No alternative in this class is at a finite divergence, so ${goal.symbol} = 0.`;
  if (row.alternatives.size) return `Every alternative is at infinite divergence, so ${goal.symbol} = 0.`;
  if (goal.isExploration) return `No other parameter has a different answer, so ${goal.symbol} = 0.`;
  return "B is empty: no parameter agrees exactly with this one on its best control and has a better one. " +
    "Samples of the best control alone rule out every parameter with a better one, so the loss is bounded and C = 0.";
}

function describeNearest({ theta, samples }) {
  const children = [
    createParameterButton(theta),
    ` is a near-confusion: it has another best control, and takes about ${samples} samples to rule out. C does not count that cost.`,
    getElement("minimax") && [" The ", createElement("a", "finite-horizon bound", { href: "#minimax" }), " does."],
  ];
  return createElement("p", children, { class: "callout" });
}

function createClosedForm({ closedForm }) {
  if (!closedForm) return ["Omitted in a report of this size. With this parameter's name, run:", createCommand()];
  if (!closedForm.length) return null;
  const [formula, ...definitions] = closedForm;
  if (!definitions.length && formula.length <= MAX_INLINE_FORM_LENGTH) return formula;
  const summary = createElement("summary", definitions.length ? "In named divergences" : "A long expression");
  return createElement("details", [summary, createElement("pre", closedForm.join("\n"))]);
}

function createFacts(row) {
  const { lower, upper } = row.claim;
  const interval = lower === upper
    ? keepTogether(`${goal.symbol} = ${lower}`)
    : [keepTogether(lower), ` ≤\u00a0${goal.symbol}\u00a0≤ `, keepTogether(upper)];
  const facts = [
    [capitalize(goal.answerLabel), formatAnswer(row.theta)],
    ["Proved", interval],
    ["Closed form", row.isPositive && createClosedForm(row)],
    [`Unstructured ${goal.symbol} ≈`, row.unstructured],
    ["Beyond the paper", row.reliesOn?.join("; ")],
  ].filter(([, value]) => value);
  return createElement("dl", facts.map(([label, value]) => [createElement("dt", label), createElement("dd", value)]));
}

/** List every control, those with a positive rate first. */
function createAllocation(row) {
  const allocation = computeAllocation(row);
  const used = new Set(allocation.map(({ control }) => control));
  const unused = listIndices(controls.keys.length).filter((control) => !used.has(control)).map((control) => ({ control }));
  const answer = new Set(data.answers[row.theta]);
  const digitCount = limitDigits(6);
  const getGap = (control) => getMean(row.theta, data.answers[row.theta][0]).subtract(getMean(row.theta, control));
  const splitSamples = (rate) => rate.multiply(Rational.parse(row.claim.samples.lower)).divide(row.constant);
  const columns = [
    ["Mean", ({ control }) => getMean(row.theta, control).format(6)],
    !goal.isExploration && ["Gap", ({ control }) => getGap(control).format(6)],
    row.isPositive && !goal.hasSamples && [`Uses per ${goal.scale}`, ({ rate }) => rate?.format(digitCount)],
    row.isPositive && goal.hasSamples && ["Samples", ({ rate }) => rate && splitSamples(rate).format(limitDigits(4))],
  ].filter(Boolean);
  const createShareCell = (share = ZERO) =>
    createElement("td", share === ZERO ? "" : share.format(digitCount), { class: "share", style: `--share: ${100 * share.format(3)}%` });
  const createItem = (entry) => createElement("tr", [
    createElement("th", controls.labels[entry.control], { scope: "row", class: answer.has(entry.control) ? "answer" : "" }),
    row.isPositive && createShareCell(entry.getShare?.()),
    columns.map(([, format]) => createNumberCell(format(entry))),
  ]);
  const headings = [
    createColumnHeading("Control"),
    row.isPositive && createColumnHeading(goal.allocationSymbol),
    columns.map(([heading]) => createColumnHeading(heading, true)),
  ];
  const subject = goal.isExploration ? "samples" : "exploration";
  const optimality = row.uniqueness ?? "near-optimal: its cost is within the proved interval";
  return createElement("div", [
    createElement("h3", row.isPositive ? `Allocation ${goal.allocationSymbol}` : "Controls"),
    row.isPositive && createHint(`Each control's share of the ${subject}, rounded (${optimality}).`),
    createPagedTable(headings, [...allocation, ...unused], { noun: "controls", pageSize: CONTROLS_PAGE_SIZE, createItem }),
  ], { id: "allocation", class: row.isPositive ? "has-shares" : "" });
}

function describeBound(row) {
  const isExact = row.claim.lower === row.claim.upper && row.claim.lower === formatConstant(row);
  const samples = goal.hasSamples && row.isPositive && [
    `At δ = ${row.claim.samples.delta} this experiment needs at least `,
    createElement("strong", formatSamples(row)),
    " samples on average.",
  ];
  return [
    createElement("p", `${goal.symbol} ${isExact ? "=" : "≈"} ${formatConstant(row)}`, { class: "headline" }),
    samples && createElement("p", samples),
    !row.isPositive && createElement("p", explainZero(row)),
    row.nearest && describeNearest(row.nearest),
    createFacts(row),
    createAllocation(row),
    data.isFinite ? createFiniteAlternatives(row) : createWitnesses(row),
  ];
}

function describeMissingBound(theta) {
  if (isTied(theta)) return createElement("p", `It has no ${goal.symbol}: ${data.ties[theta]}.`);
  const means = controls.labels.map((label, control) => `${label}: ${getMean(theta, control).format(6)}`);
  return [
    createElement("p", `${capitalize(goal.answerLabel)}: ${formatAnswer(theta)}.`),
    createPagedList(means, { noun: "means", pageSize: NAMES_PAGE_SIZE, createItem: keepTogether }),
    createElement("p", "This report does not have its bound. With this parameter's name, run:"),
    createCommand(),
  ];
}

function renderDetails(theta) {
  const row = rowsByTheta.get(theta);
  const panel = getElement("details");
  setChildren(panel, [
    createElement("h2", parameters.labels[theta], { id: "details-heading" }),
    row ? describeBound(row) : describeMissingBound(theta),
    data.isFinite && parameters.keys.length > 1 && createRelatedSets(theta, row),
  ]);
  panel.scrollTop = 0;
}
