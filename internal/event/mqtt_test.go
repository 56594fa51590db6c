//go:build integration

package event

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/trigger"
)

func at(b *testkit.Broker) Settings {
	return Settings{MQTT: MQTTSettings{Broker: b.Host, Port: b.Port, ClientID: "steward-test"}}
}

func (r *rig) topic(name, filter string) Subscription {
	return r.subscribe(name, trigger.Trigger{Type: trigger.MQTT, Topic: filter})
}

// send publishes with QoS 1, and returns the reason code of the last answer.
func send(t *testing.T, s Settings, messages ...paho.Publish) (reason byte) {
	t.Helper()
	source := mqttSource(s.MQTT)
	source.ClientID = ""
	client := paho.NewClient(paho.ClientConfig{Conn: testkit.Must(source.dial(t.Context()))})
	testkit.Must(client.Connect(t.Context(), testkit.Must(source.greeting(Config{}))))
	for _, m := range messages {
		m.QoS = 1
		reason = testkit.Must(client.Publish(t.Context(), &m)).ReasonCode
	}
	testkit.Check(t, client.Disconnect(&paho.Disconnect{}))
	return reason
}

func publish(t *testing.T, s Settings, topic string, payloads ...string) (heard bool) {
	t.Helper()
	var messages []paho.Publish
	for _, payload := range payloads {
		messages = append(messages, paho.Publish{Topic: topic, Payload: []byte(payload)})
	}
	const noSubscribers = 0x10
	return send(t, s, messages...) != noSubscribers
}

func TestOverlappingFiltersGiveOneEvent(t *testing.T) {
	s, r := at(testkit.Mosquitto(t)), newRig(t, Config{})
	r.set(s, r.topic("all", "home/#"), r.topic("doors", "home/+/door"), r.topic("hall", "home/hall/+"),
		r.subscribe("open", trigger.Trigger{Type: trigger.MQTT, Topic: "home/+/door", PayloadContains: "open"}))
	publish(t, s, "home/hall/door", "open", "open", "shut")
	publish(t, s, "home", "\xff")

	e := r.next()
	testkit.Equal(t, e.Event, Event{
		Source: trigger.MQTT, Type: "message", Payload: "open", Time: e.Time,
		Metadata: map[string]string{"topic": "home/hall/door", "qos": "1", "retain": "false"},
	})
	r.expect("all,doors,hall,open: open", "all,doors,hall: shut", "all: \ufffd")
}

func TestMessagesComeAfterTheBrokerRestarts(t *testing.T) {
	for _, persistence := range []string{"persistence true", "persistence false"} {
		broker, r := testkit.Mosquitto(t, persistence), newRig(t, Config{})
		s := at(broker)
		r.set(s, r.topic("a", "a"))
		broker.Restart()
		r.expectTrouble("mqtt: the MQTT broker at " + broker.Host)
		r.expectTrouble("mqtt: <nil>")
		publish(t, s, "a", "1", "2")
		r.expect("a: 1", "a: 2")
	}
}

func TestABrokerThatStartsLateIsFound(t *testing.T) {
	broker, r := testkit.Mosquitto(t), newRig(t, Config{})
	broker.Stop()
	r.set(at(broker), r.topic("a", "a"))
	testkit.Contains(t, r.Status()[0].Error, "check that it runs")
	r.expectTrouble("refused")
	broker.Start()
	r.expectTrouble("<nil>")
	testkit.Equal(t, r.Status(), []Status{{Source: "mqtt", Subscriptions: 1, Live: true}})
}

func TestRetainedMessagesAreForThoseWhoAsk(t *testing.T) {
	s, r := at(testkit.Mosquitto(t)), newRig(t, Config{})
	send(t, s, paho.Publish{Topic: "lamp", Payload: []byte("ON"), Retain: true})
	wanted := []Subscription{
		r.topic("plain", "lamp"), r.topic("wide", "#"),
		r.subscribe("keen", trigger.Trigger{Type: trigger.MQTT, Topic: "lamp", Retained: true}),
		r.subscribe("keener", trigger.Trigger{Type: trigger.MQTT, Topic: "+", Retained: true}),
	}
	r.set(s, wanted...)
	r.expect("keener: ON", "keen: ON")

	r.set(s, append(wanted, r.topic("other", "other"))...) // neither reconnects nor subscribes again
	send(t, s, paho.Publish{Topic: "lamp", Payload: []byte("OFF"), Retain: true})
	r.expect("plain,wide,keen,keener: OFF")
}

func TestAMessageIsAcknowledgedOnlyOnceStored(t *testing.T) {
	broker, tried := testkit.Mosquitto(t), make(chan struct{}, 100)
	s := at(broker)
	failing := newRig(t, Config{Store: func(context.Context, Event, []string) error {
		tried <- struct{}{}
		return errors.New("the disk is full")
	}})
	failing.set(s, failing.topic("a", "a"))
	publish(t, s, "a", "0", "1")
	receive(t, tried)
	failing.Close()

	var backlog, want []string
	for i := range 500 {
		backlog, want = append(backlog, strconv.Itoa(i)), append(want, fmt.Sprint("a: ", i))
	}
	publish(t, s, "a", backlog[2:]...)
	broker.Restart()
	r := newRig(t, Config{})
	r.set(s, r.topic("a", "a"))
	r.expect(want...)
}

func TestTheBrokerForgetsWhatIsNotWanted(t *testing.T) {
	s, earlier, r := at(testkit.Mosquitto(t)), newRig(t, Config{}), newRig(t, Config{})
	earlier.set(s, earlier.topic("left", "left/+/#"))
	earlier.Close()

	r.set(s, r.topic("a", "a/#"), r.topic("b", "b"))
	for deadline := time.Now().Add(patience); publish(t, s, "left/over/here", "x"); {
		if time.Now().After(deadline) {
			t.Fatal("the earlier process's subscription stays")
		}
	}
	publish(t, s, "a", "same")
	r.expect("a: same")
	r.set(s, r.topic("a", "a"))
	testkit.Equal(t, publish(t, s, "b", "x"), false)
	publish(t, s, "a", "same")
	r.expect("a: same")

	r.set(s)
	publish(t, s, "a", "while disabled")
	r.set(s, r.topic("a", "a"))
	publish(t, s, "a", "enabled")
	r.expect("a: enabled")
}

func TestPasswordFromAVariable(t *testing.T) {
	passwords := filepath.Join(t.TempDir(), "passwords")
	testkit.Check(t, exec.Command("mosquitto_passwd", "-c", "-b", passwords, "bot", "pa$SWORD").Run())
	s := at(testkit.Mosquitto(t, "allow_anonymous false", "password_file "+passwords))
	s.MQTT.Username, s.MQTT.Password = "bot", "${MQTT_PASSWORD}"
	var password atomic.Value
	r := newRig(t, Config{Getenv: func(string) string { return password.Load().(string) }})

	for value, want := range map[string]string{"": "uses MQTT_PASSWORD, which is not set", "wrong": `check "username" and "password"`} {
		password.Store(value)
		r.set(s, r.topic("a", "a"))
		testkit.Contains(t, r.Status()[0].Error, want)
	}
	password.Store("pa$SWORD")
	r.set(s, r.topic("a", "a"))
	r.expectTrouble("the MQTT broker at")
	r.expectTrouble("<nil>")
	s.MQTT.Password = "pa$SWORD"
	publish(t, s, "a", "in")
	r.expect("a: in")
}

// certificate writes a self-signed certificate for loopback, and its key.
func certificate(t *testing.T, name string) (certFile, keyFile string) {
	key := testkit.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	write := func(kind string, der []byte) string {
		return testkit.WriteFile(t, filepath.Join(t.TempDir(), name+".pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("CERTIFICATE", testkit.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))),
		write("PRIVATE KEY", testkit.Must(x509.MarshalPKCS8PrivateKey(key)))
}

func TestTLSWithAClientCertificate(t *testing.T) {
	serverCert, serverKey := certificate(t, "server")
	clientCert, clientKey := certificate(t, "client")
	plain := at(testkit.Mosquitto(t, "certfile "+serverCert, "keyfile "+serverKey, "cafile "+clientCert, "require_certificate true"))
	r := newRig(t, Config{})

	for _, c := range []struct{ ca, cert, key, want string }{
		{"", "", "", `may want "tls"`},
		{"", clientCert, clientKey, `"ca_file" the authority that signed it`},
		{serverKey, "", "", "holds no certificate"},
		{serverCert, "", "", "a client certificate"},
		{serverCert, clientCert, serverKey, `"cert_file" and "key_file"`},
	} {
		s := plain
		s.MQTT.CAFile, s.MQTT.CertFile, s.MQTT.KeyFile = c.ca, c.cert, c.key
		r.set(s, r.topic("a", "a"))
		testkit.Contains(t, r.Status()[0].Error, c.want)
	}
	s := plain
	s.MQTT.CAFile, s.MQTT.CertFile, s.MQTT.KeyFile = serverCert, clientCert, clientKey
	r.set(s, r.topic("a", "a"))
	r.expectTrouble("the MQTT broker at")
	r.expectTrouble("<nil>")
	publish(t, s, "a", "private")
	r.expect("a: private")
}
