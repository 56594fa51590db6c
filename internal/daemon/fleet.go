package daemon

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/trigger"
)

const (
	rescueEvery = time.Second
	// leaveLimit keeps a database that has gone from holding up a stop.
	leaveLimit = 3 * time.Second
)

// stay keeps this worker on the roster until ctx ends.
func (d *daemon) stay(ctx context.Context) {
	d.member.Stay(ctx)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveLimit)
	defer cancel()
	if err := d.member.Leave(ctx); err != nil {
		d.Log.WarnContext(ctx, "other machines will miss this worker only when its lease expires", "error", err)
	}
}

// alone does what no two workers may do at once as they start.
func (d *daemon) alone(ctx context.Context, do func(context.Context) error) error {
	if d.member == nil {
		return do(ctx)
	}
	return d.member.Perform(ctx, "starting", func() { d.Log.InfoContext(ctx, "waiting for another worker to start") }, do)
}

// rescue takes over what dead workers have left: their jobs, and their place in serve.json.
// Their runs need no help, since whoever reads a run's status frees its lease.
func (d *daemon) rescue(ctx context.Context) {
	trouble := ""
	for tick := time.Tick(rescueEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if err := d.rescueOnce(ctx); err == nil {
			trouble = ""
		} else if ctx.Err() == nil && err.Error() != trouble {
			trouble = err.Error()
			d.Log.WarnContext(ctx, "the jobs of dead workers were not looked for", "error", err)
		}
	}
}

func (d *daemon) rescueOnce(ctx context.Context) error {
	workers, err := d.Fleet.Workers(ctx)
	if err != nil {
		return err
	}
	living := make([]string, len(workers))
	for i, w := range workers {
		living[i] = w.ID
	}
	info, err := readInfo(d.Assistant)
	d.orphaned.Store(info == nil || !slices.Contains(living, info.Worker))
	return errors.Join(err, d.queue.Rescue(ctx, living))
}

// dutyKey is where the context of a source has the duty under which it listens.
type dutyKey struct{}

// turn implements [event.Config.Turn]. One worker of the fleet listens to the
// broker, and one of each machine to that machine's files and buses.
func (d *daemon) turn(ctx context.Context, source string, standBy func(), listen func(context.Context) error) error {
	if d.member == nil {
		return listen(ctx)
	}
	duty := source
	if source != string(trigger.MQTT) {
		duty += " on " + d.member.Machine
	}
	err := d.member.Perform(context.WithValue(ctx, dutyKey{}, duty), duty, standBy, listen)
	if errors.Is(err, fleet.ErrRelieved) {
		return nil
	}
	return err
}

// accept implements [event.Config.Store]. What a worker finds in its buffers
// after a pause is refused, since the broker has sent it to its successor too.
func (d *daemon) accept(ctx context.Context, e event.Event, keys []string) error {
	duty, ok := ctx.Value(dutyKey{}).(string)
	if !ok {
		return d.Schedule.Accept(ctx, e, keys)
	}
	return d.Schedule.Accept(ctx, e, keys, func(ctx context.Context, tx *sql.Tx) error { return d.member.Holds(ctx, tx, duty) })
}
