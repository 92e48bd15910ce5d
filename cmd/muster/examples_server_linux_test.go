package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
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

// usualAddress is the address of the A2A server in the manual's examples.
const usualAddress = "127.0.0.1:7420"

// writeCertificate writes a certificate for loopback and its key, under the names that the examples use.
func (h harness) writeCertificate() *tls.Config {
	source := httptest.NewTLSServer(nil)
	defer source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	h.must(err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	h.must(h.write("repo/cert.pem", string(certPEM)))
	h.must(h.write("repo/ca.pem", string(certPEM)))
	h.must(h.write("repo/key.pem", string(keyPEM)))
	return &tls.Config{Certificates: source.TLS.Certificates}
}

// serveA2A runs a command line of `muster a2a serve` on a free port, whatever address the line names.
func (h harness) serveA2A(t *testing.T, args []string) *terminal {
	h.writeCertificate()
	term := h.open(t, append(args, "--listen", "127.0.0.1:0")...)
	term.shows("Serving A2A at ")
	return term
}

// interrupt presses Ctrl-C, after which muster must exit with the code 0.
func (t *terminal) interrupt() {
	t.Helper()
	t.press("\x03")
	t.exits(exitOK)
}

// wordAfter waits until a whole word has been printed after a label, and returns that word.
func (t *terminal) wordAfter(label string) (word string) {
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
	h := newHarness(t, "", "")
	term := h.serveA2A(t, []string{"a2a", "serve"})
	// The test sends the request that the manual's first curl command describes.
	curl := examples(t, pages(t)["../../docs/a2a.md"], "curl")[0]
	args := curl.args(t, "TOKEN="+term.wordAfter("Token: "))
	url := strings.Replace(args[0], usualAddress, term.wordAfter("A2A at http://"), 1)
	body := args[slices.Index(args, "-d")+1]
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	h.must(err)
	for pair := range slices.Chunk(args[1:], 2) {
		if pair[0] == "-H" {
			name, value, _ := strings.Cut(pair[1], ": ")
			req.Header.Set(name, value)
		}
	}
	mentions(t, bodyOf(t, http.DefaultClient, req), "TASK_STATE_INPUT_REQUIRED", string(h.status().Trace))
	term.interrupt()
}

// poolExample runs an example of `muster worker` or `muster workers`. It starts a NATS server, which has TLS and keys
// unless the example trusts local users. Then it starts a worker, and checks that the worker is listed.
func (h harness) poolExample(t *testing.T, args []string) {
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
		h.must(err)
		seed, _ := key.Seed()
		public, _ := key.PublicKey()
		h.must(h.write("repo/worker.nk", string(seed)))
		options.TLSConfig = h.writeCertificate()
		options.TLSTimeout = time.Minute.Seconds()
		options.Nkeys = []*server.NkeyUser{{Nkey: public}}
		// The configuration names the certificate, which a real system would already trust.
		pool += ", ca: '" + h.path("repo/ca.pem") + "', credentials: '" + h.path("repo/worker.nk") + "'"
	}
	nats, err := server.NewServer(options)
	h.must(err)
	nats.Start()
	t.Cleanup(nats.Shutdown)
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	pool = strings.Replace(pool, "URL", "'"+nats.ClientURL()+"'", 1)
	h.must(h.write("home/.config/muster/config.yaml", "cluster: {"+pool+"}"))
	if i := slices.Index(args, "--nats"); i >= 0 {
		args[i+1] = nats.ClientURL()
	}

	// The example is one of these two commands, and the test supplies the other.
	serve, list := args, []string{"workers", "--trust-local-users"}
	if args[0] == "workers" {
		serve, list = []string{"worker"}, args
	}
	worker := h.open(t, append(serve, "--name", "build1")...)
	worker.shows("build1 is in the pool")
	mentions(t, h.run("muster", list...), "build1")
	worker.interrupt()
}
