package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/muster/muster/runtime/cluster"
	"github.com/muster/muster/runtime/core"
)

// initializedServer runs a server with the configuration that `muster workers init` writes, but on a random
// port. It returns the settings with which each account connects.
func initializedServer(h *harness) (coordinator, worker core.Cluster) {
	files, err := cluster.WriteServerConfig(h.t.TempDir(), "127.0.0.1", 4222)
	must(h.t, err)
	options, err := server.ProcessConfigFile(files.Config)
	must(h.t, err)
	s := startServer(h.t, options)
	h.t.Cleanup(s.Shutdown)
	return core.Cluster{NATS: s.ClientURL(), CA: files.CA, Credentials: files.CoordinatorKey},
		core.Cluster{NATS: s.ClientURL(), CA: files.CA, Credentials: files.WorkerKey}
}

func TestInitKeepsKeysPrivateAndOverwritesNothing(t *testing.T) {
	dir := t.TempDir()
	files, err := cluster.WriteServerConfig(dir, "nats.example.com", 4222)
	must(t, err)
	info, err := os.Stat(files.WorkerKey)
	must(t, err)
	equal(t, "the key's mode", info.Mode().Perm(), 0o600)
	_, err = cluster.WriteServerConfig(dir, "nats.example.com", 4222)
	contains(t, fmt.Sprint(err), "already has")
	_, err = cluster.WriteServerConfig(t.TempDir(), "two words", 4222)
	contains(t, fmt.Sprint(err), "not a host name")
}

func TestAServerWithoutCredentialsNeedsTrust(t *testing.T) {
	pool := core.Cluster{NATS: newBroker(t).link().url}
	_, err := cluster.Members(t.Context(), pool)
	contains(t, fmt.Sprint(err), "--trust-local-users", "cluster.trust_local_users")

	// An open server accepts any credentials, so having some proves nothing.
	key, err := nkeys.CreateUser()
	must(t, err)
	seed, _ := key.Seed()
	withFile := pool
	withFile.Credentials = filepath.Join(t.TempDir(), "made-up.creds")
	must(t, os.WriteFile(withFile.Credentials, fmt.Appendf(nil,
		"-----BEGIN NATS USER JWT-----\nmade.up.token\n------END NATS USER JWT------\n"+
			"-----BEGIN USER NKEY SEED-----\n%s\n------END USER NKEY SEED------\n", seed), 0o600))
	_, err = cluster.Members(t.Context(), withFile)
	contains(t, fmt.Sprint(err), "--trust-local-users")

	pool.TrustLocalUsers = true
	_, err = cluster.Members(t.Context(), pool)
	must(t, err)
}

func TestAccountsOfAnInitializedServer(t *testing.T) {
	t.Parallel()
	// Each file of 400,000 bytes is too large for an inline blob, so both accounts must be able to use the object
	// store.
	h := newHarness(t, longLease, `
- {role: executor, steps: [{run: {command: "head -c 400000 /dev/urandom > ${task}.bin"}}, `+reportStep+`]}`)
	h.git(
		"rm -q README.md && head -c 400000 /dev/urandom > big && git add big && git -c user.name=A -c user.email=a@b commit -qm Big",
	)
	var asWorker core.Cluster
	h.cluster, asWorker = initializedServer(h)
	h.addWorkerTo(asWorker, "one", 1, "scripted")
	h.start("", "[{id: a, title: A}]")
	h.finish(0)

	otherServer, err := cluster.WriteServerConfig(t.TempDir(), "127.0.0.1", 4222)
	must(t, err)
	stranger := core.Cluster{NATS: asWorker.NATS, CA: asWorker.CA, Credentials: otherServer.WorkerKey}
	_, err = cluster.Members(t.Context(), stranger)
	contains(t, err.Error(), "Authorization Violation")

	identity, err := nats.NkeyOptionFromSeed(asWorker.Credentials)
	must(t, err)
	refusals := make(chan error, 1)
	conn, err := nats.Connect(
		asWorker.NATS,
		identity,
		nats.RootCAs(asWorker.CA),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }),
	)
	must(t, err)
	defer conn.Close()
	// The first subject carries offers, and the second carries what a coordinator sends to a worker.
	for _, subject := range []string{"muster.work.queue", "muster.line.worker.lease"} {
		must(t, conn.Publish(subject, nil))
		select {
		case err := <-refusals:
			contains(t, err.Error(), "Permissions Violation", subject)
		case <-time.After(time.Minute):
			t.Errorf("a worker may publish to %s", subject)
		}
	}
}
