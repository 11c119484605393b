const cleanups: (() => unknown)[] = [];

/** Runs `cleanup` after the current test, the last one added first. */
export function afterTest(cleanup: () => unknown): void {
  cleanups.push(cleanup);
}

export const mochaHooks = {
  async afterEach() {
    while (cleanups.length > 0) await cleanups.pop()!();
  },
};
