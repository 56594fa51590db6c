// Package web is the daemon's HTTP server: the console, the API, webhooks and /mcp.
//
// Every request comes in by door.go, which turns away other sites and strangers.
// The API is api*.go, and openapi.yaml describes it. The console's pages are
// listed in console.go; each is a function that only reads, and a template.
// What they share is in page.go, form.go and view.go. The Chat page, chat*.go, is
// a face of package chat.
package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/home"
)

// An Address is what the command line says of where to listen.
type Address struct {
	HostPort string // instead of the setting
	// PlainHTTP allows an address other than loopback without TLS, as behind a proxy that has it.
	PlainHTTP bool
}

// An AddressError is a mistake in an [Address].
type AddressError struct{ error }

// A Server answers for one assistant.
type Server struct {
	URL      string // at which it is reached from this machine
	Token    string
	MCPToken string     // opens only /mcp, so that a client cannot approve what it has asked for
	Shell    chat.Shell // runs the Chat page's commands; set it before [Server.Serve]

	assistant *assistant.Assistant
	listener  net.Listener
	hosts     []string // the names that a request may call it by
	public    *url.URL // nil if it has none
	views     sync.Map // of *template.Template, by name
	limits    limits
	sends     sends
}

// Listen opens the port. Requests wait until [Server.Serve].
func Listen(ctx context.Context, a *assistant.Assistant, address Address) (_ *Server, err error) {
	r := &home.Reader{Home: a.Home}
	s := &Server{assistant: a, public: assistant.PublicURL.From(r), hosts: []string{"localhost", "127.0.0.1", "::1"}, limits: newLimits()}
	hostPort := cmp.Or(address.HostPort, assistant.Listen.From(r))
	secure, err := tlsConfig(assistant.TLSCert.From(r), assistant.TLSKey.From(r))
	if err := cmp.Or(r.Err, err); err != nil {
		return nil, err
	}
	if s.Token, err = token(a.Home, home.TokenFile); err != nil {
		return nil, err
	}
	if s.MCPToken, err = token(a.Home, home.MCPTokenFile); err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(cmp.Or(hostPort, ":0"))
	if err != nil {
		return nil, AddressError{fmt.Errorf("%q is not an address such as 127.0.0.1:8420", hostPort)}
	}
	host = strings.ToLower(cmp.Or(host, "127.0.0.1"))
	ip := net.ParseIP(host)
	if host != "localhost" && !ip.IsLoopback() && secure == nil && !address.PlainHTTP {
		return nil, AddressError{fmt.Errorf("%s can be reached from other machines, so it needs %s and %s, or else --plain-http",
			host, assistant.TLSCert.Name, assistant.TLSKey.Name)}
	}
	if hostPort == "" {
		s.listener, err = s.listenAsBefore(ctx, host)
	} else if s.listener, err = listen(ctx, host, port); err != nil {
		err = fmt.Errorf("%w; choose another address with --listen or %s", err, assistant.Listen.Name)
	}
	if err != nil {
		return nil, err
	}

	if ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	own := url.URL{Scheme: "http", Host: net.JoinHostPort(host, portOf(s.listener))}
	if secure != nil {
		own.Scheme, s.listener = "https", tls.NewListener(s.listener, secure)
	}
	if s.URL, s.hosts = own.String(), append(s.hosts, host); s.public != nil {
		s.hosts = append(s.hosts, strings.ToLower(s.public.Hostname()))
	}
	return s, nil
}

// PublicURL returns where other machines reach the server, or "".
func (s *Server) PublicURL() string {
	if s.public == nil {
		return ""
	}
	return s.public.String()
}

func listen(ctx context.Context, host, port string) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
}

func portOf(l net.Listener) string { return strconv.Itoa(l.Addr().(*net.TCPAddr).Port) } //nolint:forcetypeassert // it listens on TCP

// listenAsBefore keeps to the port that the system chose the first time, so
// that webhooks and bookmarks last, and two bots need no set-up.
func (s *Server) listenAsBefore(ctx context.Context, host string) (net.Listener, error) {
	const key = "port"
	port, err := s.assistant.DB.Metadata(ctx, key)
	if err != nil {
		return nil, err
	}
	l, err := listen(ctx, host, cmp.Or(port, "0"))
	if err != nil && port != "" {
		s.assistant.Log.WarnContext(ctx, "the usual port is taken, so another is used this time", "error", err)
		return listen(ctx, host, "0")
	} else if err != nil {
		return nil, err
	}
	if err := s.assistant.DB.SetMetadata(ctx, key, portOf(l)); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func tlsConfig(certFile, keyFile string) (*tls.Config, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	certFile, err := userfile.Abs(certFile)
	keyFile, keyErr := userfile.Abs(keyFile)
	if err := cmp.Or(err, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("%s and %s must name a certificate and its key, in PEM: %w", assistant.TLSCert.Name, assistant.TLSKey.Name, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

// token returns one of the home's, which lasts until its file is deleted.
func token(h *home.Home, file string) (string, error) {
	lock := flock.New(h.Path(file + ".lock")) // workers that share a home may be starting together
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	text, err := userfile.Read(h.Path(file))
	if text = strings.TrimSpace(text); err == nil && text == "" {
		text = rand.Text()
		err = userfile.Write(h.Path(file), []byte(text+"\n"))
	}
	h.Secrets.Add(text)
	return text, err
}

// Serve answers requests until ctx ends, and then lets those under way finish.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler: endStreams(ctx, s.handler()), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.assistant.Log.Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}

// endStreams ends the event streams with ctx, since they would never finish by themselves.
func endStreams(ctx context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && (r.Header.Get("Accept") == "text/event-stream" || strings.HasSuffix(r.URL.Path, "/events")) {
			stream, end := context.WithCancel(r.Context())
			defer end()
			defer context.AfterFunc(ctx, end)()
			r = r.WithContext(stream)
		}
		next.ServeHTTP(w, r)
	})
}

// Close frees the port, if [Server.Serve] has not, and interrupts the runs of the Chat page.
func (s *Server) Close() {
	_ = s.listener.Close()
	s.sends.suspend()
}
