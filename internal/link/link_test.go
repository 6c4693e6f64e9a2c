package link

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// echo is a dependency that tells what it got, and when a connection has ended.
type echo struct {
	Address
	got   chan string
	ended chan struct{}
}

func startEcho(t testing.TB, network, address string) *echo {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	e := &echo{Address{network, listener.Addr().String()}, make(chan string, 1000), make(chan struct{}, 1000)}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				_, _ = io.Copy(conn, io.TeeReader(conn, e))
				conn.Close()
				e.ended <- struct{}{}
			}()
		}
	}()
	return e
}

func (e *echo) Write(data []byte) (int, error) {
	select {
	case e.got <- string(data):
	default:
	}
	return len(data), nil
}

func open(t testing.TB) (*Link, *echo) {
	e := startEcho(t, "tcp", "127.0.0.1:0")
	return openTo(t, e.Address), e
}

func openTo(t testing.TB, to Address) *Link {
	l, err := Open("127.0.0.1:0", to)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

func dial(t testing.TB, address string) *net.TCPConn {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn.(*net.TCPConn)
}

func ask(conn net.Conn, text string) error {
	if _, err := io.WriteString(conn, text); err != nil {
		return err
	}
	answer := make([]byte, len(text))
	if _, err := io.ReadFull(conn, answer); err != nil || string(answer) == text {
		return err
	}
	return errors.New("the answer was " + string(answer))
}

// working is a connection that has been through to the dependency.
func working(t testing.TB, l *Link) *net.TCPConn {
	t.Helper()
	conn := dial(t, l.Addr().String())
	if err := ask(conn, "hello"); err != nil {
		t.Fatal(err)
	}
	return conn
}

func isReset(err error) bool {
	return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

func wantsReset(t *testing.T, l *Link) {
	t.Helper()
	conn, err := net.Dial("tcp", l.Addr().String())
	if err == nil {
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
	}
	if !isReset(err) {
		t.Errorf("a new connection met %v", err)
	}
}

func TestBytesPassUnchangedWhileDelaysComeAndGo(t *testing.T) {
	for _, e := range []*echo{startEcho(t, "tcp", "127.0.0.1:0"), startEcho(t, "unix", filepath.Join(t.TempDir(), "s"))} {
		l, sent := openTo(t, e.Address), make([]byte, 4<<20)
		source := rand.NewChaCha8([32]byte{})
		_, _ = source.Read(sent)
		conn, random := dial(t, l.Addr().String()), rand.New(source)
		var writer sync.WaitGroup
		writer.Go(func() {
			for rest := sent; len(rest) > 0; {
				end := l.Inject("slow", Params{Delay: time.Duration(random.IntN(1e6) + 1)})
				n, _ := conn.Write(rest[:min(len(rest), 1+random.IntN(100_000))])
				rest = rest[n:]
				end()
			}
			_ = conn.CloseWrite()
		})
		if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("%s: %d of %d bytes came back: %v", e.Network, len(got), len(sent), err)
		}
		writer.Wait()
	}
}

func TestCut(t *testing.T) {
	l, e := open(t)
	conn := working(t, l)
	end := l.Inject("cut", Params{})
	if _, err := conn.Read(make([]byte, 1)); !isReset(err) {
		t.Errorf("the open connection met %v", err)
	}
	<-e.ended
	wantsReset(t, l)
	if affected := end(); affected != 2 {
		t.Errorf("it touched %d connections", affected)
	}
	working(t, l)
}

func TestHangOutlastsItsEndAndOtherFaults(t *testing.T) {
	l, e := open(t)
	before := working(t, l)
	<-e.got
	if affected := l.Inject("hang", Params{})(); affected != 1 {
		t.Errorf("it touched %d connections", affected)
	}
	<-e.ended
	if affected := l.Inject("cut", Params{})(); affected != 0 {
		t.Errorf("a cut touched %d silent connections", affected)
	}
	_ = before.SetDeadline(time.Now().Add(100 * time.Millisecond))
	if err := ask(before, "anyone?"); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the silent connection met %v", err)
	}
	working(t, l)
	if got := <-e.got; got != "hello" {
		t.Errorf("the dependency got %q", got)
	}
}

func TestSlowHoldsRequestsUntilItEnds(t *testing.T) {
	l, _ := open(t)
	conn := working(t, l)
	end := l.Inject("slow", Params{Delay: 50 * time.Millisecond})
	began := time.Now()
	if err := ask(conn, "one"); err != nil || time.Since(began) < 50*time.Millisecond || end() != 1 {
		t.Errorf("it took %v: %v", time.Since(began), err)
	}

	end = l.Inject("slow", Params{Delay: time.Hour})
	_ = conn.SetDeadline(time.Now().Add(100 * time.Millisecond))
	if err := ask(conn, "two"); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the request met %v", err)
	}
	end()
	_ = conn.SetDeadline(time.Time{})
	if _, err := io.ReadFull(conn, make([]byte, len("two"))); err != nil {
		t.Error(err)
	}
}

func TestALostReplysCommandArrives(t *testing.T) {
	l, e := open(t)
	conn := working(t, l)
	<-e.got
	end := l.Inject("lose-replies", Params{Chance: 1})
	if err := ask(conn, "commit"); !isReset(err) || <-e.got != "commit" || end() != 1 {
		t.Errorf("the command met %v", err)
	}

	end, lost := l.Inject("lose-replies", Params{}), 0
	for range 200 {
		if ask(dial(t, l.Addr().String()), "commit") != nil {
			lost++
		}
	}
	if affected := end(); affected != lost || lost < 25 || lost > 55 {
		t.Errorf("of 200 replies, %d were lost and %d counted, where a fifth should be", lost, affected)
	}
}

func TestAFaultWithNothingToTouchSaysSo(t *testing.T) {
	l, _ := open(t)
	for _, fault := range Fault("").Choices() {
		if affected := l.Inject(Fault(fault), Params{})(); affected != 0 {
			t.Errorf("%s touched %d", fault, affected)
		}
	}
}

func TestADependencyThatIsDownResetsItsConnections(t *testing.T) {
	wantsReset(t, openTo(t, Address{"unix", filepath.Join(t.TempDir(), "nothing")}))
}

// The difference between the two is what a link adds to a round trip.
func BenchmarkRoundTrip(b *testing.B) {
	l, e := open(b)
	for name, address := range map[string]string{"direct": e.Address.Address, "link": l.Addr().String()} {
		b.Run(name, func(b *testing.B) {
			conn, text := dial(b, address), string(make([]byte, 1000))
			for b.Loop() {
				if err := ask(conn, text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
