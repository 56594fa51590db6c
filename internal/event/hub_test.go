package event

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/trigger"
)

// A flaky source works for each of its spans in turn, and after them for good.
// With a span of zero it does not come up.
type flaky struct {
	spans    []time.Duration
	attempts int
}

func (s *flaky) Listen(ctx context.Context, f *feed) error {
	span := time.Hour
	if s.attempts < len(s.spans) {
		span = s.spans[s.attempts]
	}
	if s.attempts++; span > 0 {
		f.Ready(nil)
		sleep(ctx, span, nil)
	}
	return errors.New("down")
}

func TestAnOutageIsReportedOnce(t *testing.T) {
	const down, up = "flaky: down", "flaky: <nil>"
	s := time.Second
	for name, c := range map[string]struct {
		spans []time.Duration
		want  []string
	}{
		"never down":    {},
		"slow to start": {make([]time.Duration, 20), []string{down, up}},
		"far apart":     {[]time.Duration{200 * s, 200 * s, 200 * s, 200 * s}, []string{down, up, down, up, down, up, down, up}},
		"coming, going": {[]time.Duration{s, s, s, s, s, s, s, s, s, s, s, s}, []string{down, up, down, up, down, up}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, source := newRig(t, Config{}), &flaky{spans: c.spans}
				r.change(map[string]listener{"flaky": source}, nil)
				time.Sleep(30 * time.Minute)
				testkit.Equal(t, r.Status(), []Status{{Source: "flaky", Live: true}})
				r.Close()

				var got []string
				for len(r.troubles) > 0 {
					got = append(got, <-r.troubles)
				}
				testkit.Equal(t, got, c.want)
				testkit.Equal(t, source.attempts, len(c.spans)+1)
			})
		})
	}
}

func TestEmitFiltersTheWholePayloadAndRetriesTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mended := time.Now().Add(time.Hour)
		r := newRig(t, Config{Store: func(context.Context, Event, []string) error {
			if time.Now().Before(mended) {
				return errors.New("the disk is full")
			}
			return nil
		}})
		f := &feed{config: r.config}
		subscriptions := []Subscription{
			r.subscribe("end", trigger.Trigger{Type: trigger.Webhook, PayloadContains: "END"}),
			r.subscribe("digits", trigger.Trigger{Type: trigger.Webhook, PayloadRegex: `\d`}),
		}
		testkit.Check(t, f.Emit(t.Context(), Event{Payload: "neither"}, subscriptions))

		short, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		testkit.Fails(t, f.Emit(short, Event{Payload: "1"}, subscriptions), "deadline")

		testkit.Check(t, f.Emit(t.Context(), Event{Payload: strings.Repeat("x", MaxPayload) + "END"}, subscriptions))
		e := r.next()
		testkit.Equal(t, e.names, "end")
		testkit.Equal(t, len(e.Payload), MaxPayload)
	})
}

func TestOnlyNeededSourcesRun(t *testing.T) {
	r := newRig(t, Config{})
	hook := r.subscribe("hook", trigger.Trigger{Type: trigger.Webhook})
	r.set(quick, hook, r.file("a", "a"), r.file("b", "b"))
	testkit.Equal(t, r.Status(), []Status{{Source: "file", Subscriptions: 2, Live: true}})
	r.set(quick, hook)
	testkit.Equal(t, r.Status(), nil)
	r.Close()
	r.set(quick, r.file("a", "a"))
	testkit.Equal(t, r.Status(), nil)
}

func TestNoSessionBusIsLaunched(t *testing.T) {
	r := newRig(t, Config{Getenv: func(name string) string {
		return map[string]string{"DBUS_SESSION_BUS_ADDRESS": "autolaunch:"}[name]
	}})
	r.set(Settings{}, r.subscribe("a", trigger.Trigger{Type: trigger.DBus, Interface: "org.example.A", Signal: "B"}))
	r.expectTrouble("dbus:session: the D-Bus session bus: there is none; set DBUS_SESSION_BUS_ADDRESS")
	testkit.Equal(t, r.Status()[0].Live, false)
}
