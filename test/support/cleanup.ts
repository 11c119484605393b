const cleanups: (() => unknown)[] = [];

/** Runs `cleanup` after the current test, the last one added first. */
export function afterTest(cleanup: () => unknown): void {
  cleanups.push(cleanup);
}

export const mochaHooks = {
  async afterEach() {
    while (cleanups.length > 0) await cleanups.pop()!();
  },

  /** A leak must fail the run and name itself, where mocha would wait for ever. */
  afterAll() {
    setTimeout(() => {
      console.error(`The tests left these open: ${process.getActiveResourcesInfo().join(', ')}`);
      process.exit(1);
    }, 20_000).unref();
  },
};
