package lan_test

import (
	"errors"
	"io"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/seed"
)

func TestMemoryIsLikeTCP(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire, at := lan.NewMemory(seed.New(1)), netip.MustParseAddrPort("127.16.0.11:50000")
		if _, err := wire.Dial(t.Context(), at); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("dialing a closed port: got %v", err)
		}
		listener, err := wire.Listen(t.Context(), at)
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			if server, err := listener.Accept(); err == nil {
				time.Sleep(time.Minute)
				_, _ = io.WriteString(server, "last words") // the reader checks them
				_ = server.Close()
			}
		}()
		client, err := wire.Dial(t.Context(), at)
		if err != nil {
			t.Fatal(err)
		}

		_ = client.SetReadDeadline(time.Now().Add(time.Second))
		if _, err := client.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("reading past the deadline: got %v", err)
		}
		_ = client.SetReadDeadline(time.Time{})
		if text, err := io.ReadAll(client); string(text) != "last words" || err != nil {
			t.Errorf("reading up to the close: got %q, %v", text, err)
		}
	})
}
