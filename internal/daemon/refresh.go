package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/store"
)

// sourcePatience is how long due actions wait in a reload for an event source that does not answer.
const sourcePatience = 200 * time.Millisecond

// files is what the daemon remembers of the actions' file.
type files struct {
	read    bool
	loaded  os.FileInfo  // the version that has been dealt with; nil if there is no file
	suspect *os.FileInfo // one that made no sense or was missing, as happens while an editor saves
	sources event.Settings
}

// Refresh implements [schedule.Daemon]. Only the scheduler's goroutine calls it, so reloads never overlap.
func (d *daemon) Refresh(ctx context.Context) error {
	changed, problems := d.Reload(ctx)
	if len(changed) > 0 {
		d.Log.InfoContext(ctx, "reloaded "+strings.Join(changed, ", "))
	}
	var err error
	for _, problem := range problems {
		err = errors.Join(err, d.Schedule.Alert(ctx, "A file is not valid", problem))
	}
	err = errors.Join(err, d.reloadActions(ctx))
	if sources := d.hub.Status(); !slices.Equal(sources, d.info.Sources) || d.orphaned.Swap(false) {
		if d.info.Sources = sources; d.info.published {
			err = errors.Join(err, d.publish())
		}
	}
	return err
}

func (d *daemon) reloadActions(ctx context.Context) error {
	version, _ := os.Stat(d.Actions.Path()) // Load reports what matters
	suspect := d.files.suspect
	if d.files.suspect = nil; d.files.read && userfile.SameVersion(version, d.files.loaded) {
		return nil
	}
	file, err := d.Actions.Load()
	switch odd := err != nil || version == nil; {
	case odd && d.files.read && (suspect == nil || !userfile.SameVersion(version, *suspect)):
		d.files.suspect = &version
		return nil
	case err == nil:
		err = d.adopt(ctx, file)
	default:
		err = d.Schedule.Alert(ctx, "The actions were not reloaded", err)
	}
	if err == nil {
		d.files.read, d.files.loaded = true, version
	}
	return err
}

func (d *daemon) adopt(ctx context.Context, file action.File) error {
	active, err := d.Schedule.Reload(ctx, file)
	if err != nil {
		return err
	}
	if sources, fault := event.ParseSettings(file.Sources); fault != nil {
		err = d.Schedule.Alert(ctx, "The event sources were not reloaded", fmt.Errorf("%s: %w", d.Actions.Path(), fault))
	} else {
		d.files.sources = sources
	}
	var subscriptions []event.Subscription
	for _, a := range active {
		if _, fault := d.WebhookSecret(a); fault != nil {
			err = errors.Join(err, d.Schedule.Alert(ctx, "A webhook has no secret", fault))
		}
		if !a.Trigger.Timed() {
			dir, _ := d.Workspace(a) // if that is wrong, the first firing says so
			subscriptions = append(subscriptions, event.Subscription{Name: a.Key(), Trigger: a.Trigger, Dir: dir})
		}
	}
	if d.info.published {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, sourcePatience)
		defer cancel()
	}
	d.hub.Set(ctx, d.files.sources, subscriptions)
	d.Log.InfoContext(ctx, "loaded the actions", "active", len(active), "invalid", len(file.Problems))
	return err
}

func (d *daemon) newHub(ctx context.Context) (*event.Hub, error) {
	own, err := userfile.Resolve(d.Home.Dir)
	if err != nil {
		return nil, err
	}
	// In a fleet there is one session at the broker, which passes from worker to worker.
	id, err := d.DB.SettleMetadata(ctx, "client id", "steward-"+store.NewID()[:12])
	if err != nil {
		return nil, err
	}
	return event.NewHub(event.Config{
		Store: d.accept, Turn: d.turn, Log: d.Log, Getenv: d.Home.Getenv, ClientID: id,
		// Every run writes to the home, so a watch of it would fire for ever.
		Ignore: func(path string) bool { return userfile.Within(path, own) },
		Trouble: func(source string, trouble error) {
			if trouble == nil {
				return
			}
			if err := d.Schedule.Alert(ctx, "Events from "+source+" are not heard", trouble); err != nil {
				d.Log.WarnContext(ctx, "an event source's trouble was not notified", "error", err)
			}
		},
	}), nil
}

// migrate carries over the actions of the older files.
func (d *daemon) migrate(ctx context.Context) error {
	m, err := d.Actions.Migrate(ctx)
	if len(m.Retired) > 0 {
		d.Log.InfoContext(ctx, "migrated older actions", "added", m.Added, "retired", m.Retired)
	}
	if err = errors.Join(append(m.Failed, err)...); err != nil {
		return d.Schedule.Alert(ctx, "Some older actions were not migrated", err)
	}
	return nil
}
