package event

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/steward/steward/internal/trigger"
)

// copiesWithin is the longest gap between the copies of one message.
const copiesWithin = time.Second

type mqttSource MQTTSettings

func (s mqttSource) Listen(ctx context.Context, f *feed) error {
	return fmt.Errorf("the MQTT broker at %s: %w", s.address(), s.listen(ctx, f))
}

func (s mqttSource) listen(ctx context.Context, f *feed) error {
	greeting, err := s.greeting(f.config)
	if err != nil {
		return err
	}
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	m := &mqttSession{feed: f, subscribed: map[string]bool{}, seen: map[int]bool{}, leftovers: make(chan string, inFlight)}
	var replaced <-chan struct{}
	m.wanted, replaced = f.Wanted() // what the broker has kept arrives before anything is subscribed

	ended := make(chan error, 1)
	end := func(err error) {
		select {
		case ended <- err:
		default:
		}
	}
	m.client = paho.NewClient(paho.ClientConfig{
		Conn:          conn,
		PacketTimeout: connectTimeout,
		OnClientError: func(err error) {
			end(fmt.Errorf(`the connection was lost: %w; if this repeats, another client may have the same "client_id"`, err))
		},
		OnServerDisconnect: func(d *paho.Disconnect) { end(fmt.Errorf("it ended the connection: %s", d.Packet().Reason())) },
		// paho acknowledges a message when this returns. Its manual mode would
		// let us choose, but wakes twenty times a second.
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(p paho.PublishReceived) (bool, error) {
			if err := m.receive(ctx, p.Packet); err != nil {
				conn.Close()
			}
			return true, nil
		}},
	})
	answer, err := m.client.Connect(ctx, greeting)
	if err != nil {
		return refusal(answer, err)
	}
	defer func() {
		farewell := &paho.Disconnect{}
		if errors.Is(context.Cause(ctx), errUnwanted) { // or a trigger added tomorrow would get today's messages
			farewell.Properties = &paho.DisconnectProperties{SessionExpiryInterval: new(uint32(0))}
		}
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second)) // these fail if the connection is gone already
		_ = m.client.Disconnect(farewell)
	}()
	m.identifiers = answer.Properties == nil || answer.Properties.SubIDAvailable

	for err = m.follow(ctx); err == nil; {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case err = <-ended:
		case <-replaced:
			m.mu.Lock()
			m.wanted, replaced = f.Wanted()
			m.mu.Unlock()
			err = m.follow(ctx)
		case filter := <-m.leftovers:
			if _, wanted := m.subscribed[filter]; !wanted {
				err = m.unsubscribe(ctx, filter)
			}
		}
	}
	return err
}

// An mqttSession is one connection to the broker.
type mqttSession struct {
	feed        *feed
	client      *paho.Client
	identifiers bool            // the broker can say which filter a message is for
	subscribed  map[string]bool // for each filter, whether with its retained messages
	leftovers   chan string     // filters that the broker has, and nobody may want

	mu     sync.Mutex // guards these two, which paho's goroutine shares
	wanted []Subscription
	last   *paho.Publish

	// The rest belong to paho's goroutine.
	copies    []int // the identifiers under which last has come
	idleSince time.Time
	seen      map[int]bool // identifiers that have been looked at for leftovers
}

// follow subscribes to what is wanted and is not yet subscribed on this
// connection. A broker that restarts may have forgotten the session.
func (m *mqttSession) follow(ctx context.Context) error {
	filters := map[string]bool{}
	for _, sub := range m.wanted {
		filters[sub.Trigger.Topic] = filters[sub.Trigger.Topic] || sub.Trigger.Retained
	}
	before := maps.Clone(m.subscribed)
	var trouble error
	for _, filter := range slices.Sorted(maps.Keys(filters)) {
		if retained, ok := m.subscribed[filter]; ok && retained == filters[filter] {
			continue
		}
		refused, err := m.subscribe(ctx, filter, filters[filter])
		if err != nil {
			return err
		}
		trouble = cmp.Or(trouble, refused)
	}
	for filter := range m.subscribed {
		if _, ok := filters[filter]; ok {
			continue
		}
		if err := m.unsubscribe(ctx, filter); err != nil {
			return err
		}
	}
	if !maps.Equal(before, m.subscribed) && len(before) > 0 {
		m.mu.Lock()
		m.last = nil // the same text under a new filter is a new message
		m.mu.Unlock()
	}
	m.feed.Ready(trouble)
	return nil
}

// subscribe tells a refusal, which leaves the other filters working, from a
// failure of the connection.
func (m *mqttSession) subscribe(ctx context.Context, filter string, retained bool) (refused, err error) {
	const sendRetained, withholdRetained = 0, 2
	request := &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: filter, QoS: 1, RetainHandling: withholdRetained}}}
	if retained {
		request.Subscriptions[0].RetainHandling = sendRetained
	}
	if m.identifiers {
		request.Properties = &paho.SubscribeProperties{SubscriptionIdentifier: new(filterID(filter))}
	}
	answer, err := m.client.Subscribe(ctx, request)
	switch {
	case err == nil:
		m.subscribed[filter] = retained
		return nil, nil
	case errors.Is(err, paho.ErrInvalidArguments):
		return err, nil
	case answer != nil:
		reason := (&packets.Suback{Reasons: answer.Reasons}).Reason(0)
		return fmt.Errorf("the MQTT broker refuses the topic %q; check its access rules: %s", filter, reason), nil
	default:
		return nil, fmt.Errorf("subscribing to %q: %w", filter, err)
	}
}

func (m *mqttSession) unsubscribe(ctx context.Context, filter string) error {
	delete(m.subscribed, filter)
	// A refusal does no harm, since each message is matched here too.
	if answer, err := m.client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: []string{filter}}); err != nil && answer == nil {
		return fmt.Errorf("unsubscribing from %q: %w", filter, err)
	}
	return nil
}

func (m *mqttSession) receive(ctx context.Context, p *paho.Publish) error {
	defer func() { m.idleSince = time.Now() }()
	return m.feed.Emit(ctx, Event{
		Source: trigger.MQTT, Type: "message", Payload: string(p.Payload), Time: time.Now(),
		Metadata: map[string]string{"topic": p.Topic, "qos": strconv.Itoa(int(p.QoS)), "retain": strconv.FormatBool(p.Retain)},
	}, m.concerned(p))
}

// concerned returns the subscriptions that a message is an event for.
func (m *mqttSession) concerned(p *paho.Publish) (subscriptions []Subscription) {
	m.mu.Lock()
	defer m.mu.Unlock()
	id := 0
	if p.Properties != nil && p.Properties.SubscriptionIdentifier != nil {
		id = *p.Properties.SubscriptionIdentifier
		m.checkLeftover(id, p.Topic)
	}
	if !p.Retain && m.isCopy(id, p) {
		return nil
	}
	for _, sub := range m.wanted {
		t := sub.Trigger
		// A retained message answers the subscribing of one filter.
		if topicMatches(t.Topic, p.Topic) && (!p.Retain || t.Retained && (id == 0 || id == filterID(t.Topic))) {
			subscriptions = append(subscriptions, sub)
		}
	}
	return subscriptions
}

// isCopy reports whether p is the last message again, sent for another filter.
//
// Where filters overlap, a broker may send a copy for each, or one message with
// all their identifiers, of which paho keeps only one. So identifiers cannot
// route a message; but a new message with the same text repeats one of them.
func (m *mqttSession) isCopy(id int, p *paho.Publish) bool {
	same := m.last != nil && m.last.Topic == p.Topic && bytes.Equal(m.last.Payload, p.Payload)
	if same && !slices.Contains(m.copies, id) && time.Since(m.idleSince) < copiesWithin {
		m.copies = append(m.copies, id)
		return true
	}
	m.last, m.copies = p, []int{id}
	return false
}

// checkLeftover ends a subscription whose trigger was removed while there was no
// connection. Its messages would crowd the wanted ones out of the broker's queue.
func (m *mqttSession) checkLeftover(id int, topic string) {
	if m.seen[id] {
		return
	}
	if filter, ok := filterOf(id, topic); ok {
		select {
		case m.leftovers <- filter:
		default:
			return // its next message will do
		}
	}
	m.seen[id] = true
}
