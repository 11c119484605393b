import { quote } from '../wording';
import { problemAt, splitList } from './property';
import type { Property } from './property';

const MAX_TOKENS = 200;

/** Evaluates a list of Spring's profile expressions, such as `dev, (eu | us) & !canary`. */
export function matchesProfiles(condition: Property, active: ReadonlySet<string>): boolean {
  return splitList(condition.value).some((expression) => evaluate(expression, condition, active));
}

function evaluate(expression: string, condition: Property, active: ReadonlySet<string>): boolean {
  const tokens = (expression.match(/[()&|!]|[^()&|!\s]+/g) ?? []).toReversed();
  const malformed = (): Error =>
    problemAt(condition, `${quote(expression)} is no profile expression, as "a & (b | !c)" is`);

  function operand(): boolean {
    const token = tokens.pop();
    if (token === undefined || '&|)'.includes(token)) throw malformed();
    if (token === '!') return !operand();
    if (token !== '(') return active.has(token);
    const inner = chain();
    if (tokens.pop() !== ')') throw malformed();
    return inner;
  }

  // Spring gives & no precedence over |: mixing them needs brackets.
  function chain(): boolean {
    const values = [operand()];
    const operator = tokens.at(-1) === '&' ? '&' : '|';
    while (tokens.at(-1) === operator) {
      tokens.pop();
      values.push(operand());
    }
    return operator === '&' ? values.every(Boolean) : values.some(Boolean);
  }

  if (tokens.length > MAX_TOKENS) throw malformed();
  const result = chain();
  if (tokens.length > 0) throw malformed();
  return result;
}
