package event

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/steward/steward/internal/trigger"
)

const (
	busDaemon     = "org.freedesktop.DBus"
	signalBacklog = 1024 // beyond this, signals wait in the bus
)

// dbusSource is "system" or "session".
type dbusSource string

func (s dbusSource) Listen(ctx context.Context, f *feed) error {
	return fmt.Errorf("the D-Bus %s bus: %w", s, s.listen(ctx, f))
}

// address is not left to godbus, which would ignore .env and launch a session
// bus that nothing else knows.
func (s dbusSource) address(getenv func(string) string) (string, error) {
	if s == "system" {
		return cmp.Or(getenv("DBUS_SYSTEM_BUS_ADDRESS"), "unix:path=/var/run/dbus/system_bus_socket"), nil
	}
	if address := getenv("DBUS_SESSION_BUS_ADDRESS"); address != "" && !strings.HasPrefix(address, "autolaunch:") {
		return address, nil
	}
	if dir := getenv("XDG_RUNTIME_DIR"); dir != "" {
		return "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(dir, "bus")), nil
	}
	return "", errors.New(`there is none; set DBUS_SESSION_BUS_ADDRESS, or give the trigger "bus": "system"`)
}

func (s dbusSource) listen(ctx context.Context, f *feed) error {
	address, err := s.address(f.config.Getenv)
	if err != nil {
		return err
	}
	b := &busSession{feed: f, stopped: ctx.Done(), signals: make(chan heardSignal, signalBacklog), owners: map[string]string{}, rules: map[string]bool{}}

	connection, hangUp := context.WithCancel(ctx)
	defer hangUp()
	handshake := time.AfterFunc(connectTimeout, hangUp)
	b.conn, err = dbus.Connect(address, dbus.WithContext(connection), dbus.WithSignalHandler(b))
	handshake.Stop()
	if err != nil {
		return fmt.Errorf("%w; check that it runs, and DBUS_%s_BUS_ADDRESS", err, strings.ToUpper(string(s)))
	}

	var storing sync.WaitGroup
	defer storing.Wait()
	defer b.conn.Close()
	storing.Go(func() { b.store(ctx) })
	for {
		subscriptions, replaced := f.Wanted()
		if err := b.follow(subscriptions); err != nil {
			return err
		}
		select {
		case <-replaced:
		case <-b.conn.Context().Done():
			return errors.New("the connection was lost")
		}
	}
}

// A busSession is one connection to a bus.
type busSession struct {
	feed    *feed
	conn    *dbus.Conn
	stopped <-chan struct{}
	signals chan heardSignal
	rules   map[string]bool

	mu     sync.Mutex // guards the rest against godbus's goroutine
	wanted []Subscription
	owners map[string]string // a signal names its sender by the unique name alone
}

type heardSignal struct {
	event         Event
	subscriptions []Subscription
}

// follow brings the bus's match rules in line with the subscriptions.
func (b *busSession) follow(subscriptions []Subscription) error {
	b.mu.Lock()
	b.wanted = subscriptions
	b.mu.Unlock()

	var trouble error
	needed := map[string]bool{}
	for _, sub := range subscriptions {
		err := b.match(sub.Trigger, needed)
		if _, refused := errors.AsType[dbus.Error](err); refused {
			trouble = cmp.Or(trouble, fmt.Errorf("D-Bus refuses the trigger of %s: %w", sub.Name, err))
		} else if err != nil {
			return err
		}
	}
	for rule := range b.rules {
		if needed[rule] {
			continue
		}
		if err := b.call("RemoveMatch", rule).Err; err != nil {
			return err
		}
		delete(b.rules, rule)
	}
	b.feed.Ready(trouble)
	return nil
}

// match adds the rules that t needs. Its names hold nothing that needs quoting.
func (b *busSession) match(t trigger.Trigger, needed map[string]bool) error {
	rule := fmt.Sprintf("type='signal',interface='%s',member='%s'", t.Interface, t.Signal)
	if t.Path != "" {
		rule += ",path='" + t.Path + "'"
	}
	if t.Sender != "" {
		rule += ",sender='" + t.Sender + "'"
		changes := "type='signal',sender='" + busDaemon + "',member='NameOwnerChanged',arg0='" + t.Sender + "'"
		if needed[changes] = true; !b.rules[changes] {
			if err := b.track(t.Sender, changes); err != nil {
				return err
			}
		}
	}
	needed[rule] = true
	return b.addRule(rule)
}

func (b *busSession) addRule(rule string) error {
	if b.rules[rule] {
		return nil
	}
	if err := b.call("AddMatch", rule).Err; err != nil {
		return err
	}
	b.rules[rule] = true
	return nil
}

// track asks for the changes of a name's owner, and then for the owner.
func (b *busSession) track(name, changes string) error {
	b.mu.Lock()
	delete(b.owners, name)
	b.mu.Unlock()
	if err := b.addRule(changes); err != nil {
		return err
	}
	var owner string
	err := b.call("GetNameOwner", name).Store(&owner)
	if refusal, _ := errors.AsType[dbus.Error](err); err != nil && refusal.Name != busDaemon+".Error.NameHasNoOwner" {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, changed := b.owners[name]; !changed { // a change may be newer than the answer
		b.owners[name] = owner
	}
	return nil
}

func (b *busSession) call(method, argument string) *dbus.Call {
	ctx, cancel := context.WithTimeout(b.conn.Context(), connectTimeout)
	defer cancel()
	return b.conn.BusObject().CallWithContext(ctx, busDaemon+"."+method, 0, argument)
}

// DeliverSignal is [dbus.SignalHandler]. The library's own handlers either
// reorder signals or drop their backlog when the bus goes away.
func (b *busSession) DeliverSignal(iface, member string, s *dbus.Signal) {
	subscriptions := b.concerned(iface, member, s)
	if len(subscriptions) == 0 {
		return
	}
	e := Event{
		Source: trigger.DBus, Type: member, Payload: python(s.Body), Time: time.Now(),
		Metadata: map[string]string{"interface": iface, "signal": member, "sender": s.Sender, "path": string(s.Path)},
	}
	select {
	case b.signals <- heardSignal{e, subscriptions}:
	case <-b.stopped:
	}
}

func (b *busSession) concerned(iface, member string, s *dbus.Signal) (subscriptions []Subscription) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.Sender == busDaemon && member == "NameOwnerChanged" {
		var name, before, now string
		if dbus.Store(s.Body, &name, &before, &now) == nil && b.wantsSender(name) {
			b.owners[name] = now
		}
	}
	for _, sub := range b.wanted {
		t := sub.Trigger
		if t.Interface == iface && t.Signal == member && (t.Path == "" || t.Path == string(s.Path)) &&
			(t.Sender == "" || b.owners[t.Sender] == s.Sender) {
			subscriptions = append(subscriptions, sub)
		}
	}
	return subscriptions
}

func (b *busSession) wantsSender(name string) bool {
	return slices.ContainsFunc(b.wanted, func(sub Subscription) bool { return sub.Trigger.Sender == name })
}

// store passes the signals on, until the connection has ended and none is left.
func (b *busSession) store(ctx context.Context) {
	for b.conn.Connected() || len(b.signals) > 0 {
		select {
		case s := <-b.signals:
			if b.feed.Emit(ctx, s.event, s.subscriptions) != nil {
				return
			}
		case <-b.conn.Context().Done():
		}
	}
}
