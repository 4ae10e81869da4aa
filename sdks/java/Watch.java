package glue;

import java.io.IOException;

/** Waking from sleep takes longer than a quick step, so watch for about that long first. */
final class Watch {
    private static final long WATCH_NS = 100_000, LOST_NS_PER_REST = 20_000;

    interface Look {
        boolean found() throws IOException;
    }

    /** Waits to sleep through, after watching has failed to pay, so that busy cores see little of it. */
    private long rest;

    boolean until(Look look) throws IOException {
        if (rest-- > 0) return false;
        long start = System.nanoTime();
        for (rest = 0; System.nanoTime() - start < WATCH_NS; Thread.yield()) {
            if (look.found()) return true;
        }
        rest = Math.min(1000, (System.nanoTime() - start) / LOST_NS_PER_REST);
        return false;
    }
}
