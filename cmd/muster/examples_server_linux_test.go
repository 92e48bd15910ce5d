package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

const usualAddress = "127.0.0.1:7420"

// writeCertificate writes a certificate for loopback and its key, under the names that the examples use.
func (r harness) writeCertificate() *tls.Config {
	source := httptest.NewTLSServer(nil)
	defer source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}))
	r.must(errors.Join(err, r.write("repo/cert.pem", cert), r.write("repo/ca.pem", cert),
		r.write("repo/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))))
	return &tls.Config{Certificates: source.TLS.Certificates}
}

func (r harness) serveA2A(t *testing.T, args []string) *terminal {
	r.writeCertificate()
	term := r.open(t, append(args, "--listen", "127.0.0.1:0")...)
	term.shows("Serving A2A at ")
	return term
}

func (t *terminal) stops() {
	t.Helper()
	t.press("\x03")
	t.exits(exitOK)
}

// after waits until a whole word has been printed after a label, and returns that word.
func (t *terminal) after(label string) (word string) {
	eventually(func() bool {
		if match := regexp.MustCompile(label + `(\S+)\s`).FindStringSubmatch(t.printed()); match != nil {
			word = match[1]
		}
		return word != ""
	})
	return word
}

func TestTheManualsA2ARequestStartsARun(t *testing.T) {
	t.Parallel()
	r := newHarness(t, "", "")
	term := r.serveA2A(t, []string{"a2a", "serve"})
	args := examples(t, pages(t)["../../docs/a2a.md"], "curl")[0].args(t, "TOKEN="+term.after("Token: "))
	url := strings.Replace(args[0], usualAddress, term.after("A2A at http://"), 1)
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(args[slices.Index(args, "-d")+1]))
	r.must(err)
	for pair := range slices.Chunk(args[1:], 2) {
		if name, value, _ := strings.Cut(pair[1], ": "); pair[0] == "-H" {
			req.Header.Set(name, value)
		}
	}
	mentions(t, bodyOf(t, http.DefaultClient, req), "TASK_STATE_INPUT_REQUIRED", string(r.status().Trace))
	term.stops()
}

// poolExample gives an example a server of the kind that it names, and has a worker listed there.
func (r harness) poolExample(t *testing.T, args []string) {
	options := &server.Options{
		Host:      "127.0.0.1",
		Port:      server.RANDOM_PORT,
		JetStream: true,
		StoreDir:  t.TempDir(),
		NoLog:     true,
		NoSigs:    true,
	}
	pool := "nats: URL"
	if !slices.Contains(args, "--trust-local-users") {
		key, err := nkeys.CreateUser()
		r.must(err)
		seed, _ := key.Seed()
		public, _ := key.PublicKey()
		r.must(r.write("repo/worker.nk", string(seed)))
		options.TLSConfig, options.TLSTimeout, options.Nkeys = r.writeCertificate(), time.Minute.Seconds(), []*server.NkeyUser{
			{Nkey: public},
		}
		// The configuration names the certificate, which a real system would already trust.
		pool += ", ca: '" + r.path("repo/ca.pem") + "', credentials: '" + r.path("repo/worker.nk") + "'"
	}
	nats, err := server.NewServer(options)
	r.must(err)
	nats.Start()
	t.Cleanup(nats.Shutdown)
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	r.must(
		r.write(
			"home/.config/muster/config.yaml",
			"cluster: {"+strings.Replace(pool, "URL", "'"+nats.ClientURL()+"'", 1)+"}",
		),
	)
	if i := slices.Index(args, "--nats"); i >= 0 {
		args[i+1] = nats.ClientURL()
	}

	serve, list := args, []string{"workers", "--trust-local-users"}
	if args[0] == "workers" {
		serve, list = []string{"worker"}, args
	}
	worker := r.open(t, append(serve, "--name", "build1")...)
	worker.shows("build1 is in the pool")
	mentions(t, r.run("muster", list...), "build1")
	worker.stops()
}
