package cluster_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/muster/muster/runtime/cluster"
	"github.com/muster/muster/runtime/core"
)

// documentedServer has the accounts of the manual, on loopback and without TLS.
func documentedServer(w *world) (coordinator, worker core.Cluster) {
	page, err := os.ReadFile("../../docs/workers.md")
	check(w.t, err)
	conf := string(regexp.MustCompile("(?s)(accounts \\{.*?)```").FindSubmatch(page)[1])
	for _, name := range []string{"COORDINATOR_KEY", "WORKER_KEY", "STRANGER_KEY"} {
		key, err := nkeys.CreateUser()
		check(w.t, err)
		seed, _ := key.Seed()
		public, _ := key.PublicKey()
		w.Write(name, string(seed)+"\r\n")
		conf = strings.Replace(conf, name, public, 1)
	}
	w.Write("nats.conf", conf)
	options, err := server.ProcessConfigFile(w.Path + "/nats.conf")
	check(w.t, err)
	options.StoreDir = w.t.TempDir()
	s := startServer(w.t, options)
	w.t.Cleanup(s.Shutdown)
	return core.Cluster{NATS: s.ClientURL(), Credentials: w.Path + "/COORDINATOR_KEY"},
		core.Cluster{NATS: s.ClientURL(), Credentials: w.Path + "/WORKER_KEY"}
}

func TestDocumentedAccounts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, longLease, `
- {role: executor, steps: [{run: {command: "head -c 400000 /dev/urandom > ${task}.bin"}}, `+report+`]}`)
	w.git(
		"rm -q README.md && head -c 400000 /dev/urandom > big && git add big && git -c user.name=A -c user.email=a@b commit -qm Big",
	)
	var asWorker core.Cluster
	w.cluster, asWorker = documentedServer(w)
	w.addWorkerTo(asWorker, "one", 1, "scripted")
	w.start("", "[{id: a, title: A}]")
	w.finish(0)

	_, err := cluster.Members(t.Context(), core.Cluster{NATS: asWorker.NATS, Credentials: w.Path + "/STRANGER_KEY"})
	contains(t, err.Error(), "Authorization Violation")

	identity, err := nats.NkeyOptionFromSeed(asWorker.Credentials)
	check(t, err)
	refusals := make(chan error, 1)
	conn, err := nats.Connect(
		asWorker.NATS,
		identity,
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }),
	)
	check(t, err)
	defer conn.Close()
	for _, subject := range []string{"muster.work.queue", "muster.line.worker.lease"} {
		check(t, conn.Publish(subject, nil))
		select {
		case err := <-refusals:
			contains(t, err.Error(), "Permissions Violation", subject)
		case <-time.After(time.Minute):
			t.Errorf("a worker may publish to %s", subject)
		}
	}
}
