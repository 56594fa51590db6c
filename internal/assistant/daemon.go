package assistant

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/schedule"
	"github.com/steward/steward/internal/session"
)

// The daemon's settings.
var (
	Workers = home.Setting[int]{Name: "STEWARD_WORKERS", Default: "4", Kind: home.Positive, Help: "How many runs the daemon drives at once"}
	Listen  = home.Setting[string]{Name: "STEWARD_LISTEN", Kind: home.Text, Help: "The daemon's address; by default a port of 127.0.0.1 that it chooses once"}
	TLSCert = home.Setting[string]{Name: "STEWARD_TLS_CERT_FILE", Kind: home.Text, Help: "The daemon's certificate, in PEM"}
	TLSKey  = home.Setting[string]{Name: "STEWARD_TLS_KEY_FILE", Kind: home.Text, Help: "The private key of that certificate"}

	PublicURL = home.Setting[*url.URL]{
		Name: "STEWARD_PUBLIC_URL", Help: "Where other machines reach the daemon, as through a proxy or a tunnel",
		Kind: home.Kind[*url.URL]{Want: "an http or https URL with no path", Parse: func(text string) (*url.URL, bool) {
			u, err := url.Parse(strings.TrimSuffix(text, "/"))
			return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.Path == ""
		}},
	}
)

func daemonSettings() []home.Info {
	return []home.Info{Workers.Info(), Listen.Info(), TLSCert.Info(), TLSKey.Info(), PublicURL.Info(), schedule.AlertChannels.Info()}
}

// ServeLock is the file in the home that a daemon keeps locked. The workers of a fleet share the lock.
const ServeLock = "serve.lock"

// claimPause is how long a run is left alone after it could not be claimed.
const claimPause = 2 * time.Second

// Serving says whether a daemon is running on this home, or anywhere in its fleet.
func (a *Assistant) Serving() bool {
	if a.Fleet.Here.InFleet() {
		workers, _ := a.Fleet.Workers(context.Background()) // a database that fails will say so in the caller's next step
		return len(workers) > 0
	}
	probe := flock.New(a.Home.Path(ServeLock), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

// Take drives one attempt of a daemon's run, unless that attempt has been made.
// How the run ends is in its status, and is no error.
func (a *Assistant) Take(ctx context.Context, id string, attempt int) error {
	lease, err := a.Sessions.ClaimAttempt(ctx, id, attempt)
	if errors.Is(err, session.ErrStale) {
		return nil
	} else if err != nil {
		a.postpone(ctx, id, attempt)
		return err
	}
	plan, err := a.planFor(ctx, lease.Run)
	if ctx.Err() != nil || session.Displaced(err) {
		return lease.Release(ctx, session.Interrupted, cmp.Or(context.Cause(ctx), err).Error())
	} else if err != nil {
		return lease.Release(ctx, session.Failed, a.Home.Secrets.Mask(err.Error()))
	}
	plan.daemon = true
	a.drive(ctx, lease, plan, logFace{a.Log.With("run", id)}) // which logs the outcome
	return nil
}

// postpone outlasts a full disk. An attempt is queued only once, so a run would stay put if it were not spent.
func (a *Assistant) postpone(ctx context.Context, id string, attempt int) {
	for until := time.Now().Add(claimPause); a.Sessions.Postpone(ctx, id, attempt, until) != nil; {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return
		}
	}
}

// A logFace is the [Face] of a run that nobody watches.
type logFace struct{ log *slog.Logger }

func (logFace) Begin(session.Run)          {}
func (logFace) Show(steward.Event)         {}
func (logFace) Step(Progress)              {}
func (f logFace) Note(text string)         { f.log.Info(text) }
func (logFace) Prompter() session.Prompter { return nil }
