package cluster

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	_ "embed"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"text/template"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
)

const certificateLifetime = 10 * 365 * 24 * time.Hour

//go:embed nats.conf.tmpl
var serverTemplate string

// ServerFiles are the URL of a NATS server and the paths of the files that [WriteServerConfig] made for it.
type ServerFiles struct {
	URL            string `json:"nats"`
	Config         string `json:"server_config"`
	CA             string `json:"ca"`
	CoordinatorKey string `json:"coordinator_credentials"`
	WorkerKey      string `json:"worker_credentials"`
}

// WriteServerConfig writes into dir the configuration of a NATS server, a key for coordinators, a key for workers and
// a certificate for host. Only their owner can read them. It overwrites nothing.
//
// The server uses TLS even on loopback. Without it, another user could listen on the port while the server is down,
// and give the worker work.
func WriteServerConfig(dir, host string, port int) (ServerFiles, error) {
	files := ServerFiles{
		URL:            "tls://" + net.JoinHostPort(host, strconv.Itoa(port)),
		Config:         filepath.Join(dir, "nats.conf"),
		CA:             filepath.Join(dir, "ca.pem"),
		CoordinatorKey: filepath.Join(dir, "coordinator.nk"),
		WorkerKey:      filepath.Join(dir, "worker.nk"),
	}
	if err := config.CheckCluster(core.Cluster{NATS: files.URL, Credentials: files.WorkerKey}); err != nil {
		return files, core.Invalidf("%q is not a host name or an IP address", host)
	}
	contents, err := files.generate(host, port)
	if err != nil {
		return files, err
	}
	for path := range contents {
		if _, err := os.Lstat(path); err == nil {
			return files, core.Invalidf("%s already has a server's keys: delete them, or name another folder", dir)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return files, err
	}
	for path, content := range contents {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return files, err
		}
	}
	return files, nil
}

// generate returns the content of each file, by its path.
func (f ServerFiles) generate(host string, port int) (map[string][]byte, error) {
	coordinatorSeed, coordinatorPublicKey, coordinatorErr := newUserKey()
	workerSeed, workerPublicKey, workerErr := newUserKey()
	certificate, certificateKey, certificateErr := newCertificate(host)
	if err := errors.Join(coordinatorErr, workerErr, certificateErr); err != nil {
		return nil, err
	}
	dir := filepath.Dir(f.Config)
	certificateKeyPath := filepath.Join(dir, "server-key.pem")
	var serverConfig bytes.Buffer
	tmpl := template.Must(template.New("nats.conf").Parse(serverTemplate))
	err := tmpl.Execute(&serverConfig, struct {
		Listen, Certificate, CertificateKey, Store, CoordinatorPublicKey, WorkerPublicKey string
	}{
		Listen:               net.JoinHostPort(listenAddress(host), strconv.Itoa(port)),
		Certificate:          f.CA, // The certificate is self-signed, so it is its own authority.
		CertificateKey:       certificateKeyPath,
		Store:                filepath.Join(dir, "data"),
		CoordinatorPublicKey: coordinatorPublicKey,
		WorkerPublicKey:      workerPublicKey,
	})
	return map[string][]byte{
		f.Config:           serverConfig.Bytes(),
		f.CA:               certificate,
		certificateKeyPath: certificateKey,
		f.CoordinatorKey:   coordinatorSeed,
		f.WorkerKey:        workerSeed,
	}, err
}

// listenAddress returns the address that a server listens on. A server for this machine alone stays on loopback. Any
// other listens on all interfaces, because its name may be that of a router in front of it.
func listenAddress(host string) string {
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return host
	}
	return "0.0.0.0"
}

// newUserKey makes a NATS key pair. seed is the content of the client's credentials file, and public is for the server.
func newUserKey() (seed []byte, public string, err error) {
	pair, err := nkeys.CreateUser()
	if err != nil {
		return nil, "", err
	}
	seed, seedErr := pair.Seed()
	public, err = pair.PublicKey()
	return append(seed, '\n'), public, errors.Join(seedErr, err)
}

// newCertificate returns a self-signed certificate for host and loopback, and its key, both as PEM.
func newCertificate(host string) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	unsigned := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "muster workers"},
		NotBefore:   time.Now().Add(-24 * time.Hour), // A worker's clock may be behind.
		NotAfter:    time.Now().Add(certificateLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	if ip := net.ParseIP(host); ip != nil {
		unsigned.IPAddresses = append(unsigned.IPAddresses, ip)
	} else {
		unsigned.DNSNames = append(unsigned.DNSNames, host)
	}
	certificate, err = x509.CreateCertificate(rand.Reader, unsigned, unsigned, private.Public(), private)
	if err != nil {
		return nil, nil, core.Invalidf("no certificate can be made for %q: %v", host, err)
	}
	key, err = x509.MarshalPKCS8PrivateKey(private)
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	return certificatePEM, keyPEM, err
}
