package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/smtp"
	"net/textproto"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/home"
)

// An envelope says how a mail travels.
type envelope struct {
	server         *url.URL
	user, password string
	from           *mail.Address
	to             []*mail.Address
}

func (o *Outbox) sendEmail(ctx context.Context, l letter) error {
	r := &home.Reader{Home: o.Home}
	e := envelope{smtpServer.From(r), smtpUser.From(r), smtpPassword.From(r), emailFrom.From(r), emailTo.From(r)}
	if r.Err != nil {
		return permanentError{r.Err}
	}
	e.from = cmp.Or(e.from, e.to[0])
	err := e.submit(ctx, &tls.Config{ServerName: e.server.Hostname(), RootCAs: o.roots}, e.compose(l))
	if err == nil {
		return nil
	}
	err = fmt.Errorf("sending mail through %s: %w", e.server.Host, errors.Join(ctx.Err(), err))
	if refusedForGood(err) {
		return permanentError{err}
	}
	return err
}

func refusedForGood(err error) bool {
	reply, ok := errors.AsType[*textproto.Error](err)
	return ok && reply.Code >= 500
}

func (e envelope) compose(l letter) []byte {
	var to []string
	for _, address := range e.to {
		to = append(to, address.String())
	}
	var out bytes.Buffer
	for _, header := range [][2]string{
		{"From", e.from.String()},
		{"To", strings.Join(to, ",\r\n ")},
		{"Subject", subject(l.Title)},
		{"Date", l.Time.Local().Format(time.RFC1123Z)},
		{"Message-ID", "<" + l.id + e.from.Address[strings.LastIndex(e.from.Address, "@"):] + ">"},
		{"Auto-Submitted", "auto-generated"},
		{"MIME-Version", "1.0"},
		{"Content-Type", "text/plain; charset=utf-8"},
		{"Content-Transfer-Encoding", "quoted-printable"},
	} {
		fmt.Fprintf(&out, "%s: %s\r\n", header[0], header[1])
	}
	out.WriteString("\r\n")
	body := quotedprintable.NewWriter(&out)
	fmt.Fprintln(body, withLink(l.Message, l.Link))
	body.Close()
	return out.Bytes()
}

// subject encodes a title that is not plain ASCII, or that a reader would decode.
func subject(title string) string {
	if !strings.Contains(title, "=?") && !strings.ContainsFunc(title, func(r rune) bool { return r > '~' }) {
		return title
	}
	var words []string
	for chunk := range slices.Chunk([]rune(title), 9) { // which fit a line of 76 bytes
		words = append(words, encodedWord(string(chunk)))
	}
	return strings.Join(words, "\r\n ")
}

func (e envelope) submit(ctx context.Context, config *tls.Config, message []byte) error {
	implicitTLS, port := e.server.Scheme == "smtps", "587"
	if implicitTLS {
		port = "465"
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(config.ServerName, cmp.Or(e.server.Port(), port)))
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	conn := socket
	if implicitTLS {
		conn = tls.Client(socket, config)
	}
	client, err := smtp.NewClient(conn, config.ServerName)
	if err != nil {
		return err
	}
	if err := client.Hello("localhost"); err != nil {
		return err
	}
	if !implicitTLS {
		if err := e.startTLS(client, config, socket.RemoteAddr().(*net.TCPAddr).IP); err != nil {
			return err
		}
	}
	if e.user != "" {
		if err := client.Auth(&passwordAuth{user: e.user, password: e.password}); err != nil {
			return fmt.Errorf("%w; check %s and %s", err, smtpUser.Name, smtpPassword.Name)
		}
	}
	return e.transfer(client, message)
}

// startTLS lets only a server on this machine do without encryption. Such a
// relay tends to offer a self-signed certificate, so it is asked only for a login.
func (e envelope) startTLS(client *smtp.Client, config *tls.Config, peer net.IP) error {
	if peer.IsLoopback() && e.user == "" {
		return nil
	}
	if offered, _ := client.Extension("STARTTLS"); offered {
		return client.StartTLS(config)
	}
	if !peer.IsLoopback() {
		return permanentError{fmt.Errorf("the server offers no STARTTLS; try smtps:// in %s", smtpServer.Name)}
	}
	return nil
}

// transfer does not let one closed mailbox keep the mail from the others.
func (e envelope) transfer(client *smtp.Client, message []byte) error {
	if err := client.Mail(e.from.Address); err != nil {
		return fmt.Errorf("from %s: %w", e.from.Address, err)
	}
	var refusals []error
	for _, to := range e.to {
		if err := client.Rcpt(to.Address); refusedForGood(err) {
			refusals = append(refusals, fmt.Errorf("to %s: %w", to.Address, err))
		} else if err != nil {
			return fmt.Errorf("to %s: %w", to.Address, err)
		}
	}
	if len(refusals) == len(e.to) {
		return fmt.Errorf("%w; check %s", errors.Join(refusals...), emailTo.Name)
	}
	data, err := client.Data()
	if err != nil {
		return err
	}
	if _, err := data.Write(message); err != nil {
		return err
	}
	if err := data.Close(); err != nil {
		return err
	}
	_ = client.Quit() // the mail is accepted, and a failure here must not send it again
	if refusals != nil {
		return fmt.Errorf("%w; the other recipients got it", errors.Join(refusals...))
	}
	return nil
}

// A passwordAuth speaks PLAIN, or else LOGIN, which net/smtp lacks and Exchange requires.
type passwordAuth struct {
	user, password string
	answers        []string // to LOGIN's prompts
}

func (a *passwordAuth) Start(server *smtp.ServerInfo) (mechanism string, first []byte, err error) {
	switch {
	case slices.Contains(server.Auth, "PLAIN"):
		return "PLAIN", []byte("\x00" + a.user + "\x00" + a.password), nil
	case slices.Contains(server.Auth, "LOGIN"):
		a.answers = []string{a.user, a.password}
		return "LOGIN", nil, nil
	}
	return "", nil, permanentError{errors.New("the server offers neither PLAIN nor LOGIN authentication")}
}

func (a *passwordAuth) Next(_ []byte, more bool) ([]byte, error) {
	if !more {
		return nil, nil
	}
	if len(a.answers) == 0 {
		return nil, errors.New("the server asks for more than a name and a password")
	}
	answer := a.answers[0]
	a.answers = a.answers[1:]
	return []byte(answer), nil
}
