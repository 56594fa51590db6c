package event

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
)

const (
	connectTimeout = 10 * time.Second

	keepAliveSeconds = 60
	sessionSeconds   = 24 * 60 * 60 // as long as a missed time is made up
	inFlight         = 64           // messages that the broker may send ahead of their acknowledgements
)

func (s mqttSource) secure() bool { return s.TLS || s.CAFile != "" || s.CertFile != "" }

func (s mqttSource) address() string {
	port := 1883
	if s.secure() {
		port = 8883
	}
	return net.JoinHostPort(cmp.Or(s.Broker, "localhost"), strconv.Itoa(cmp.Or(s.Port, port)))
}

func (s mqttSource) dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: connectTimeout}
	dial := dialer.DialContext
	if s.secure() {
		config, err := s.tlsConfig()
		if err != nil {
			return nil, err
		}
		dial = (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext
	}
	conn, err := dial(ctx, "tcp", s.address())
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf(`%w; "broker" must be a name in its certificate, and "ca_file" the authority that signed it`, err)
	} else if err != nil {
		return nil, fmt.Errorf(`%w; check that it runs, and "broker", "port" and "tls" in event_sources.mqtt`, err)
	}
	return packets.NewThreadSafeConn(conn), nil
}

// tlsConfig reads its files for each connection, since certificates get renewed.
func (s mqttSource) tlsConfig() (*tls.Config, error) {
	var config tls.Config
	if s.CAFile != "" {
		pem, err := readPEM(s.CAFile)
		if err != nil {
			return nil, fmt.Errorf(`"ca_file": %w`, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf(`"ca_file": %s holds no certificate in PEM format`, s.CAFile)
		}
	}
	if s.CertFile != "" {
		cert, certErr := readPEM(s.CertFile)
		key, keyErr := readPEM(s.KeyFile)
		pair, pairErr := tls.X509KeyPair(cert, key)
		if err := cmp.Or(certErr, keyErr, pairErr); err != nil {
			return nil, fmt.Errorf(`"cert_file" and "key_file": %w`, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return &config, nil
}

func readPEM(path string) ([]byte, error) {
	path, err := userfile.ExpandHome(path)
	if err != nil {
		return nil, err
	}
	text, err := userfile.ReadExisting(path)
	return []byte(text), err
}

// greeting returns the CONNECT packet.
func (s mqttSource) greeting(c Config) (*paho.Connect, error) {
	username, usernameErr := expand(s.Username, c.Getenv)
	password, passwordErr := expand(s.Password, c.Getenv)
	if err := cmp.Or(usernameErr, passwordErr); err != nil {
		return nil, err
	}
	p := &paho.Connect{
		ClientID: cmp.Or(s.ClientID, c.ClientID), KeepAlive: keepAliveSeconds,
		Username: username, UsernameFlag: username != "", Password: []byte(password), PasswordFlag: password != "",
		Properties: &paho.ConnectProperties{ReceiveMaximum: new(uint16(inFlight)), RequestProblemInfo: true},
	}
	if p.CleanStart = p.ClientID == ""; !p.CleanStart { // a session without a name cannot be resumed
		p.Properties.SessionExpiryInterval = new(uint32(sessionSeconds))
	}
	return p, nil
}

// Only the form with braces is a variable, because passwords hold dollar signs.
var variable = lazy.Regexp(`\$\{\w+\}`)

func expand(text string, getenv func(string) string) (expanded string, err error) {
	expanded = variable().ReplaceAllStringFunc(text, func(written string) string {
		name := written[len("${") : len(written)-len("}")]
		value := getenv(name)
		if value == "" {
			err = fmt.Errorf("event_sources.mqtt uses %s, which is not set; add it to .env", name)
		}
		return value
	})
	return expanded, err
}

// refusal explains why a broker did not accept the connection.
func refusal(answer *paho.Connack, err error) error {
	if answer == nil {
		return fmt.Errorf(`%w; it must speak MQTT 5, and may want "tls" or a client certificate`, err)
	}
	switch answer.ReasonCode {
	case packets.ConnackBadUsernameOrPassword, packets.ConnackNotAuthorized:
		return errors.New(`not authorized; check "username" and "password" in event_sources.mqtt`)
	default:
		return fmt.Errorf("%w: %s", err, (&packets.Connack{ReasonCode: answer.ReasonCode}).Reason())
	}
}
