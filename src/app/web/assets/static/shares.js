// The arms that a form's percentages give. The control comes first, and gets the rest.
export function armsOf(control, inputs) {
  const others = inputs.map((input) => ({ submission_id: input.dataset.id, percentage: Number(input.value) }));
  const rest = Math.round(10 * others.reduce((left, arm) => left - arm.percentage, 100)) / 10;
  return [{ submission_id: control, percentage: Math.max(rest, 0) }, ...others];
}
