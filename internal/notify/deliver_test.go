package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

// hooked returns a box whose webhook is answered in memory.
func hooked(t *testing.T, answer func(http.ResponseWriter, request)) (box, *receiver) {
	b, r := newBox(t, map[string]string{webhookAddress.Name: "https://hook.example/in"}), &receiver{answer: answer}
	b.transport = r
	return b, r
}

// downFor answers 503 at first, with a Retry-After header if one is given.
func downFor(d time.Duration, retryAfter string) func(http.ResponseWriter, request) {
	end := time.Now().Add(d)
	return func(w http.ResponseWriter, r request) {
		if r.at.Before(end) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

func hang(_ http.ResponseWriter, r request) { <-r.Context().Done() }

// timeline lists the requests as "TITLE TIME", with times from the first.
func (r *receiver) timeline() (events []string) {
	all := r.all()
	for _, got := range all {
		var n Notification
		if err := json.Unmarshal([]byte(got.body), &n); err != nil {
			panic(err)
		}
		events = append(events, fmt.Sprint(n.Title, " ", got.at.Sub(all[0].at)))
	}
	return events
}

func TestRetriesBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, r := hooked(t, downFor(time.Minute, ""))
		seq := b.add(Notification{Title: "a"}, Webhook)
		b.serve()
		time.Sleep(time.Minute)
		b.expect(b.delivery(seq), Pending, 4, "hook.example answered 503")
		time.Sleep(time.Minute)
		b.expect(b.delivery(seq), Sent, 5, "")
		testkit.Equal(t, r.timeline(), []string{"a 0s", "a 5s", "a 15s", "a 35s", "a 1m15s"})
		testkit.Equal(t, r.last().Header.Get("Idempotency-Key"), r.all()[0].Header.Get("Idempotency-Key"))
		testkit.Equal(t, b.warnings.all(), []string{
			"warning: a notification is not delivered yet (channel webhook) (notification 1): hook.example answered 503 Service Unavailable",
		})
	})
}

func TestGivingUpAfterADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, r := hooked(t, downFor(7*day, ""))
		first, behind := b.add(Notification{}, Webhook), b.add(Notification{}, Webhook)
		for start := time.Now(); time.Since(start) < day+time.Hour; time.Sleep(5 * time.Minute) { // Serve's polls would take seconds
			testkit.Check(t, b.drain(t.Context(), channelNamed(Webhook)))
		}
		all := r.all()
		testkit.Equal(t, all[51].at.Sub(all[50].at), longestWait)
		b.expect(b.delivery(first), Failed, 101, "503")
		testkit.Equal(t, b.delivery(behind).State, Failed)
		testkit.Contains(t, b.warnings.all()[1], "a notification could not be delivered (channel webhook) (notification 1)")
	})
}

func TestWhatFailedLongAgoIsNotSentOnRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := hooked(t, downFor(time.Second, ""))
		b.expect(b.try(Notification{}, Webhook), Pending, 1, "503")
		time.Sleep(2 * day)
		b.serve()
		synctest.Wait()
		b.expect(b.delivery(1), Failed, 1, "503")
	})
}

func TestAnActionsNotificationsStayInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, r := hooked(t, downFor(20*time.Second, ""))
		b.add(Notification{Action: "backup", Title: "failed"}, Webhook)
		b.serve()
		time.Sleep(25*time.Second - time.Millisecond)
		b.add(Notification{Action: "backup", Title: "recovered"}, Webhook)
		b.add(Notification{Action: "other", Title: "other"}, Webhook)
		time.Sleep(time.Minute)
		testkit.Equal(t, r.timeline(), []string{"failed 0s", "failed 5s", "failed 15s", "other 25s", "failed 35s", "recovered 35s"})
	})
}

func TestRetryAfterPausesTheChannel(t *testing.T) {
	for _, header := range []string{"90", "Sat, 01 Jan 2000 00:01:30 GMT"} { // a bubble starts at that midnight
		synctest.Test(t, func(t *testing.T) {
			b, r := hooked(t, downFor(time.Second, header))
			b.add(Notification{Action: "a", Title: "a"}, Webhook)
			b.add(Notification{Action: "b", Title: "b"}, Webhook)
			b.serve()
			time.Sleep(2 * time.Minute)
			testkit.Equal(t, r.timeline(), []string{"a 0s", "a 1m30s", "b 1m30s"})
		})
	}
}

func TestASilentReceiverHoldsUpNoOtherChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := hooked(t, hang)
		console, _ := b.serve()
		synctest.Wait()
		seq := b.add(Notification{}, Webhook)
		b.add(Notification{Title: "one"}, Console, File)
		b.add(Notification{Title: "two"}, Console)
		time.Sleep(pollEvery)
		synctest.Wait()
		testkit.Equal(t, console.all(), []string{"one", "two"})
		testkit.Equal(t, b.filed(), []string{"one"})
		time.Sleep(sendTimeout + time.Second)
		b.expect(b.delivery(seq), Pending, 1, "posting to hook.example: context deadline exceeded")
	})
}

func TestAnInterruptedAttemptIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := hooked(t, hang)
		stopped := b.add(Notification{Action: "stopped"}, Webhook)
		_, stop := b.serve()
		synctest.Wait()
		stop()
		killed := b.add(Notification{Action: "killed"}, Console)
		b.begin(Console)

		next := openBox(t)
		next.transport = new(receiver)
		next.serve()
		synctest.Wait()
		b.expect(b.delivery(stopped), Sent, 2, "")
		b.expect(b.delivery(killed), Pending, 1, "") // its sender may yet be alive
		time.Sleep(2*sendTimeout + time.Second)
		b.expect(b.delivery(killed), Sent, 2, "")
	})
}

func TestFlushSendsOneRunsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, r := hooked(t, hang)
		b.add(Notification{Run: "other", Title: "other"}, File)
		for range 3 {
			b.add(Notification{Run: "mine", Title: "mine"}, Console, File, Webhook)
		}
		start := time.Now()
		testkit.Check(t, b.Flush(t.Context(), "mine"))
		testkit.Equal(t, time.Since(start), sendTimeout)
		testkit.Equal(t, r.timeline(), []string{"mine 0s"})
		testkit.Equal(t, b.filed(), []string{"mine", "mine", "mine"})
		b.expect(b.delivery(2), Pending, 0, "") // the console's
	})
}

func TestTwoSendersShareTheWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, r := hooked(t, nil)
		var want, posted []string
		for i := range 40 {
			want, posted = append(want, fmt.Sprint(i)), append(posted, fmt.Sprint(i, " 0s"))
			b.add(Notification{Run: "run", Action: want[i], Title: want[i]}, File, Webhook)
		}
		other := openBox(t)
		other.transport = r
		var senders sync.WaitGroup
		for _, sender := range []box{b, other} {
			sender.serve()
			senders.Go(func() {
				if err := sender.Flush(t.Context(), "run"); err != nil {
					t.Error(err)
				}
			})
		}
		senders.Wait()
		synctest.Wait()
		sorted := func(all []string) []string { return slices.Sorted(slices.Values(all)) }
		testkit.Equal(t, sorted(b.filed()), sorted(want))
		testkit.Equal(t, sorted(r.timeline()), sorted(posted))
	})
}

func TestTheSampleIsNotStored(t *testing.T) {
	b, _ := hooked(t, downFor(day, ""))
	var shown Notification
	results := testkit.Must(b.Test(t.Context(), []string{"Webhook", Console, File}, func(n Notification) { shown = n }))
	b.expect(results[0], Failed, 1, "503")
	b.expect(results[1], Sent, 1, "")
	testkit.Equal(t, b.filed(), []string{shown.Title})
	testkit.Equal(t, len(b.stored()), 0)
}

// BenchmarkServeIdle reports the share of a core that Serve uses with nothing to send.
func BenchmarkServeIdle(b *testing.B) {
	box := benchBox(b)
	for range 1000 {
		box.try(Notification{}, File)
	}
	box.serve()
	before := cpuTime(b)
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(100*float64(cpuTime(b)-before)/float64(b.Elapsed()), "%core")
}

// BenchmarkBacklog delivers 5,000 notifications of 200 actions.
func BenchmarkBacklog(b *testing.B) {
	box := benchBox(b)
	for b.Loop() {
		for i := range 5000 {
			box.add(Notification{Action: fmt.Sprint(i % 200)}, Console)
		}
		testkit.Check(b, box.drain(b.Context(), channels(func(Notification) {})[0]))
	}
}

func benchBox(b *testing.B) box {
	b.Setenv("STEWARD_HOME", b.TempDir())
	return openBox(b)
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	testkit.Check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
