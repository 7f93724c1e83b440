package proc

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"ctestrun/internal/result"
)

// echoWindow is how long further signals count as copies of the first. Slurm,
// systemd, timeout(1) and CI runners signal several of our processes at once,
// or one of them twice.
const echoWindow = 250 * time.Millisecond

// stopSignals are the requests to stop, less those that our parent had us ignore, as nohup does.
func stopSignals() []os.Signal {
	return slices.DeleteFunc([]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}, signal.Ignored)
}

// NotifyStop turns signals into contexts. The first signal ends stop, with a
// result.Stop as the cause, and a second one ends hurry. The end of ctx ends
// stop alone. From here on a write to a closed pipe is a mere error.
func NotifyStop(ctx context.Context) (stop, hurry context.Context, release func()) {
	// Children would inherit an ignored SIGPIPE, but not a handled one.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, stopSignals()...)
	stop, endStop := context.WithCancelCause(ctx)
	hurry, endHurry := context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		var first time.Time
		for {
			select {
			case sig := <-signals:
				cause := result.Stop{Signal: int(sig.(syscall.Signal))}
				if first.IsZero() {
					first = time.Now()
					endStop(cause)
				} else if time.Since(first) > echoWindow {
					endHurry(cause)
				}
			case <-hurry.Done():
				return
			}
		}
	}()
	return stop, hurry, func() {
		signal.Stop(signals)
		endStop(nil)
		endHurry(nil)
	}
}
