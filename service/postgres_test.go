package service

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/hookforge/hookforge/internal/testenv"
	"github.com/hookforge/hookforge/service/internal/storetest"
)

func TestE2EPostgresIsStoppedAndStarted(t *testing.T) {
	t.Parallel()
	c, server := testConfig(t), newPostgres(t)
	useSQS(t, &c)
	c.Store = server.url()
	server.start()
	replicas := spawn(t, c, 2)
	load := startTraffic(t, replicas)
	for _, mode := range []string{"fast", "immediate"} {
		awaitMore(t, "accepted", &load.accepted, 40)
		server.control("stop", "-m", mode)
		replicas[0].client().must(503, "GET /readyz", "")
		late := newProcess(t, portable{Config: c})
		awaitMore(t, "refused", &load.unavailable, 100)
		late.log.await(t, "waiting for the database")
		server.start()
		late.await()
	}
	awaitMore(t, "accepted", &load.accepted, 40)
	load.verify(t, replicas[1].client())
}

func TestE2EAFailOverToAStandbyThatLags(t *testing.T) {
	t.Parallel()
	c, primary, r := testConfig(t), newPostgres(t), newReceiver(t, statuses(200))
	primary.start()
	c.Store = primary.url()
	useSQS(t, &c)
	link := useLink(t, &c)
	s := start(t, c)
	old := s.register(r.URL, `"eventTypes":["old"]`)
	standby := primary.standby()
	for range 3 {
		s.register(r.URL, `"eventTypes":["forgotten"]`)
	}
	s.wantSettled("DELIVERED 1", s.publishType("old").get("id"))

	link.to.Store(new(standby.address()))
	primary.control("stop", "-m", "fast")
	s.must(503, "POST /v1/events", eventFor(old, "1"))
	late := newProcess(t, portable{Config: c})
	late.log.await(t, "read only")
	standby.control("promote")
	late.await()
	s.awaitReady()

	s.register(r.URL, `"eventTypes":["new"]`)
	s.must(204, "DELETE /v1/endpoints/"+old, "")
	for _, replica := range []client{s.client, late.client()} {
		replica.wantSettled("DELIVERED 1", replica.publishType("new").get("id"))
		for _, eventType := range []string{"old", "forgotten"} {
			if got := replica.publishType(eventType).get("status"); got != "UNROUTED" {
				t.Errorf("an event for the %s endpoint is %s", eventType, got)
			}
		}
	}
}

func TestE2EConnectionsThatGoSilentAreReplaced(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.Store, c.Lease = storetest.Schema(t, testenv.Postgres(t)), 10*time.Second
	link := useLink(t, &c)
	replicas := spawn(t, c, 1)
	s, load := replicas[0].client(), startTraffic(t, replicas)
	id := s.register(newReceiver(t, statuses(200)).URL, `"eventTypes":[]`)
	for range 3 {
		s.many(100, 200, "GET /v1/events/"+s.publish(id), "") // which fills the pool
		link.silenceOpen()
		began := time.Now()
		eventually(t, "an event is accepted", func() bool { return s.try("POST /v1/events", eventFor(id, "1")).status == 202 })
		if took := time.Since(began); took > 10*time.Second {
			t.Errorf("intake stopped for %v", took)
		}
		awaitMore(t, "accepted", &load.accepted, 40)
	}
	load.verify(t, s)
}

func TestAStopTakesItsStatedTimeThoughTheDatabaseIsSilent(t *testing.T) {
	t.Parallel()
	c, gate := testConfig(t), make(chan struct{})
	c.Store, c.Timeout, c.Lease = storetest.Schema(t, testenv.Postgres(t)), 2*time.Second, 2*time.Second
	link := useLink(t, &c)
	s, r := start(t, c), newReceiver(t, held(gate))
	id := s.register(r.URL)
	s.publish(id)
	eventually(t, "an attempt is made", func() bool { return len(r.arrivals()) > 0 })
	link.silenceAll()
	close(gate)
	go s.try("POST /v1/events", eventFor(id, "1"))
	s.must(503, "GET /readyz", "")
	began := time.Now()
	if s.stop(); time.Since(began) > c.Timeout+3*c.Lease {
		t.Errorf("it took %v", time.Since(began))
	}
}

func wantRefusal(t *testing.T, c Config, store, says string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	c.Store = store
	if got := fmt.Sprint(Run(ctx, c)); !strings.Contains(got, says) || strings.Contains(got, "hunter2") {
		t.Errorf("got %q, want an error about %q", got, says)
	}
}

func TestThroughPgBouncer(t *testing.T) {
	t.Parallel()
	c, server, bouncer := testConfig(t), newPostgres(t), newHome(t)
	server.start()
	bouncer.write("users", `"postgres" "right"`)
	bouncer.write("pgbouncer.ini", fmt.Sprintf("[databases]\npostgres = host=127.0.0.1 port=%d\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"+
		"listen_port = %d\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\npool_mode = session\n", server.port, bouncer.port))
	cmd := bouncer.command("pgbouncer", "pgbouncer.ini")
	cmd.Stderr = newLog(t)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})

	direct := storetest.Schema(t, server.url())
	pooled, _ := through(t, direct, bouncer.address())
	c.Store = pooled.String()
	s := start(t, c)
	event := s.publish(s.register(newReceiver(t, statuses(200)).URL))
	s.wantSettled("DELIVERED 1", event)
	c.Store = direct
	start(t, c).must(200, "GET /v1/events/"+event, "") // so it is in the schema that search_path names

	wantRefusal(t, c, pooled.String()+"&statement_timeout=5000", "unsupported startup parameter: statement_timeout")
	wantRefusal(t, c, strings.Replace(pooled.String(), "search_path=", "search_path=missing_", 1), "search_path must name a schema that exists")
	wantRefusal(t, c, strings.Replace(pooled.String(), "/postgres?", "/missing?", 1), "no such database")
	for _, pooled.Host = range []string{bouncer.address(), server.address()} {
		pooled.User = url.UserPassword("postgres", "hunter2")
		wantRefusal(t, c, pooled.String(), "authentication failed")
	}
}

func TestAnOldPostgresIsRefusedByItsVersion(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		server := pgproto3.NewBackend(conn, conn)
		_, _ = server.ReceiveStartupMessage()
		server.Send(&pgproto3.AuthenticationOk{})
		server.Send(&pgproto3.ParameterStatus{Name: "server_version", Value: "13.16 (Debian 13.16-1)"})
		server.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		_ = server.Flush()
		_, _ = server.Receive()
	}()
	wantRefusal(t, testConfig(t), "postgres://a@"+listener.Addr().String()+"/a?sslmode=disable", "14 or later")
}
