package notify

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"maps"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	netsmtp "net/smtp"
	"slices"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/steward/steward/internal/base/testkit"
)

const mailPassword = "right-password"

// A postOffice is a real SMTP server on loopback. The mailbox "gone" does not exist, and "busy" must be tried later.
type postOffice struct {
	list[posted]
	security   string // "starttls", "tls" or ""
	mechanisms []string
	address    string
}

type posted struct {
	From, User string
	To         []string
	Encrypted  bool
	Text       string
}

// open starts the server, and returns a box that uses it and trusts its certificate.
func (p *postOffice) open(t *testing.T, env map[string]string) box {
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &visit{office: p, conn: c}, nil }))
	server.ErrorLog = log.New(t.Output(), "", 0)
	donor := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	donor.Close()
	if p.security != "" {
		server.TLSConfig = &tls.Config{Certificates: donor.TLS.Certificates}
	}
	listener, scheme := testkit.Must(net.Listen("tcp", "127.0.0.1:0")), "smtp://"
	if p.security == "tls" {
		listener, scheme = tls.NewListener(listener, server.TLSConfig), "smtps://"
	}
	p.address = listener.Addr().String()
	go server.Serve(listener) //nolint:errcheck // it ends when the listener is closed
	t.Cleanup(func() { server.Close(); listener.Close() })

	settings := map[string]string{smtpServer.Name: scheme + p.address, emailTo.Name: "me@example.com"}
	if p.mechanisms != nil {
		settings[smtpUser.Name], settings[smtpPassword.Name] = "me", mailPassword
	}
	maps.Copy(settings, env)
	b := newBox(t, settings)
	b.roots = x509.NewCertPool()
	b.roots.AddCert(donor.Certificate())
	return b
}

type visit struct {
	posted
	office *postOffice
	conn   *smtp.Conn
}

func (v *visit) Reset()                   {}
func (v *visit) Logout() error            { return nil }
func (v *visit) AuthMechanisms() []string { return v.office.mechanisms }

func (v *visit) Auth(mechanism string) (sasl.Server, error) {
	if !slices.Contains(v.office.mechanisms, mechanism) {
		return nil, smtp.ErrAuthUnknownMechanism
	}
	check := func(_, user, password string) error {
		if password != mailPassword {
			return &smtp.SMTPError{Code: 535, Message: password + " is wrong"}
		}
		v.User = user
		return nil
	}
	if mechanism == sasl.Login {
		return &loginServer{check: check}, nil
	}
	return sasl.NewPlainServer(check), nil
}

// A loginServer is the LOGIN mechanism, of which package sasl has only the client.
type loginServer struct {
	check   sasl.PlainAuthenticator
	answers []string // the first is the empty initial response
}

func (s *loginServer) Next(response []byte) (challenge []byte, done bool, err error) {
	if s.answers = append(s.answers, string(response)); len(s.answers) < 3 {
		return []byte([]string{"Username:", "Password:"}[len(s.answers)-1]), false, nil
	}
	return nil, true, s.check("", s.answers[1], s.answers[2])
}

func (v *visit) Mail(from string, _ *smtp.MailOptions) error {
	v.From = from
	return nil
}

func (v *visit) Rcpt(to string, _ *smtp.RcptOptions) error {
	if code := map[string]int{"gone@example.com": 550, "busy@example.com": 451}[to]; code != 0 {
		return &smtp.SMTPError{Code: code, Message: "no"}
	}
	v.To = append(v.To, to)
	return nil
}

func (v *visit) Data(r io.Reader) error {
	data, err := io.ReadAll(r)
	v.Text = string(data)
	_, v.Encrypted = v.conn.TLSConnectionState()
	v.office.add(v.posted)
	return err
}

func TestEmailText(t *testing.T) {
	p := new(postOffice)
	b := p.open(t, map[string]string{emailTo.Name: "Mé <me@example.com>, you@example.com", emailFrom.Name: "Steward <bot@example.org>"})
	body := markup + "\n.\nRCPT TO:<other@example.com>\n" + strings.Repeat("long ", 500) + "end"
	for i, title := range []string{"Plain", markup, strings.Repeat("😀", 30), "=?UTF-8?B?eA==?="} {
		b.expect(b.try(Notification{Title: title + "\r\nBcc: other@example.com", Message: body, Link: "https://example.com/"}, Email), Sent, 1, "")
		got := p.all()[i]
		testkit.Equal(t, append(got.To, got.From), []string{"me@example.com", "you@example.com", "bot@example.org"})
		for line := range strings.Lines(got.Text) {
			if len(line) > 78 || strings.ContainsFunc(line, func(r rune) bool { return r > '~' }) {
				t.Errorf("this line may not survive the journey: %q", line)
			}
		}

		message := testkit.Must(mail.ReadMessage(strings.NewReader(got.Text)))
		testkit.Equal(t, testkit.Must(new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))), title+" Bcc: other@example.com")
		testkit.Equal(t, message.Header.Get("Bcc"), "")
		testkit.Equal(t, message.Header.Get("Content-Type"), "text/plain; charset=utf-8")
		testkit.Equal(t, testkit.Must(message.Header.AddressList("To"))[0].Name, "Mé")
		testkit.Equal(t, string(testkit.Must(io.ReadAll(quotedprintable.NewReader(message.Body)))),
			strings.ReplaceAll(body+"\n\nhttps://example.com/\n", "\n", "\r\n"))
	}
}

func TestEmailLogsInOverTLS(t *testing.T) {
	for _, security := range []string{"starttls", "tls"} {
		for _, mechanism := range []string{sasl.Plain, sasl.Login} {
			t.Run(security+" "+mechanism, func(t *testing.T) {
				p := &postOffice{security: security, mechanisms: []string{mechanism}}
				b := p.open(t, nil)
				b.expect(b.try(Notification{}, Email), Sent, 1, "")
				got := p.all()[0]
				testkit.Equal(t, got, posted{From: "me@example.com", User: "me", To: []string{"me@example.com"}, Encrypted: true, Text: got.Text})

				b.roots = x509.NewCertPool()
				b.expect(b.try(Notification{}, Email), Pending, 1, "certificate")
			})
		}
	}
}

func TestEmailThroughALocalRelayWithItsOwnCertificate(t *testing.T) {
	b := (&postOffice{security: "starttls"}).open(t, nil)
	b.roots = x509.NewCertPool()
	b.expect(b.try(Notification{}, Email), Sent, 1, "")
}

func TestEmailLeavesTheMachineOnlyEncrypted(t *testing.T) {
	p := new(postOffice)
	p.open(t, nil)
	client := testkit.Must(netsmtp.Dial(p.address))
	defer client.Close()
	err := envelope{}.startTLS(client, nil, net.ParseIP("192.0.2.1")) // only said to be the peer
	testkit.Fails(t, err, "the server offers no STARTTLS")
	testkit.Equal(t, errors.As(err, new(permanentError)), true)
}

func TestEmailRefusals(t *testing.T) {
	for _, c := range []struct {
		mechanism, name, value string
		state                  State
		problem                string
		mails                  int
	}{
		{sasl.Plain, smtpPassword.Name, "wrong-password", Failed, "[secret] is wrong", 0},
		{sasl.OAuthBearer, smtpUser.Name, "me", Failed, "neither PLAIN nor LOGIN", 0},
		{sasl.Plain, emailFrom.Name, "nobody", Failed, "must be an email address", 0},
		{sasl.Plain, emailTo.Name, "gone@example.com", Failed, "check STEWARD_EMAIL_TO", 0},
		{sasl.Plain, emailTo.Name, "gone@example.com, me@example.com", Failed, "the other recipients got it", 1},
		{sasl.Plain, emailTo.Name, "me@example.com, busy@example.com", Pending, "to busy@example.com: 451", 0},
	} {
		t.Run(c.problem, func(t *testing.T) {
			p := &postOffice{security: "starttls", mechanisms: []string{c.mechanism}}
			b := p.open(t, map[string]string{c.name: c.value})
			b.expect(b.try(Notification{}, Email), c.state, 1, c.problem)
			testkit.Equal(t, len(p.all()), c.mails)
		})
	}
}

func TestEmailStopsWaitingForASilentServer(t *testing.T) {
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	b := newBox(t, map[string]string{smtpServer.Name: "smtp://" + listener.Addr().String(), emailTo.Name: "me@example.com"})
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- b.sendEmail(ctx, letter{}) }()
	defer testkit.Must(listener.Accept()).Close()
	cancel()
	testkit.Fails(t, <-result, "context canceled")
}
