package store_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"lemnos.dev/lemnos/internal/store"
	"lemnos.dev/lemnos/internal/store/s3"
	"lemnos.dev/lemnos/internal/store/storetest"
)

func TestS3(t *testing.T) {
	t.Parallel()
	server := storetest.StartSeaweed(t)
	t.Run("contract", func(t *testing.T) {
		t.Parallel()
		contract(t, func(t *testing.T) store.Store { return server.Store(t, "contract/"+path.Base(t.Name())) })
	})
	for name, test := range map[string]func(*testing.T, *storetest.Seaweed, s3.Options){
		"tls":       needsItsCA,
		"pages":     listsEveryPage,
		"prefixes":  keepsToItsPrefix,
		"refusals":  namesRefusals,
		"gone":      survivesAServerThatGoes,
		"blip":      retriesAPart,
		"silent":    givesUpOnSilence,
		"downloads": neverEndsADownloadEarly,
		"cancelled": abortsWhenCancelled,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server, server.Options(name))
		})
	}
}

func open(t *testing.T, o s3.Options) *s3.Store {
	t.Helper()
	s, err := s3.New(o)
	check(t, err)
	return s
}

func needsItsCA(t *testing.T, server *storetest.Seaweed, o s3.Options) {
	o.Endpoint, o.Region = server.TLSEndpoint, ""
	_, err := open(t, o).List(t.Context(), "")
	expectError(t, err, "unknown authority", "CA file")

	o.CAFile, o.PathStyle = server.CAFile, new(true)
	readsBack(t, open(t, o))
}

func listsEveryPage(t *testing.T, _ *storetest.Seaweed, o s3.Options) {
	s := open(t, o)
	var group errgroup.Group
	group.SetLimit(8)
	// A page has 1,000 keys at most.
	keys := make([]string, 1010)
	for i := range keys {
		keys[i] = fmt.Sprintf("prod/%03d/%d", i/3, i%3)
		group.Go(func() error { return s.Put(t.Context(), keys[i], strings.NewReader("")) })
	}
	check(t, group.Wait())
	expectKeys(t, s, "prod", keys...)
}

func keepsToItsPrefix(t *testing.T, server *storetest.Seaweed, o s3.Options) {
	put(t, server.Store(t, o.Prefix+"-2"), "a", "x")
	put(t, open(t, o), "b", "x")
	_, err := server.Client.Client.PutObject(t.Context(), o.Bucket, o.Prefix+"/folder/", strings.NewReader(""), 0, minio.PutObjectOptions{})
	check(t, err)
	expectKeys(t, open(t, o), "", "b")
	expectKeys(t, server.Store(t, ""), o.Prefix, o.Prefix+"/b")
}

func namesRefusals(t *testing.T, _ *storetest.Seaweed, o s3.Options) {
	absent := o
	absent.Bucket = "absent"
	_, err := open(t, absent).List(t.Context(), "prod")
	expectError(t, err, "list s3://absent/refusals/prod", "the bucket absent does not exist")

	o.Keys.SecretAccessKey += "-but-wrong"
	expectError(t, open(t, o).Put(t.Context(), "a", strings.NewReader("x")), "write s3://backups/refusals/a", "SignatureDoesNotMatch")
}

func survivesAServerThatGoes(t *testing.T, server *storetest.Seaweed, o s3.Options) {
	direct := open(t, o)
	put(t, direct, "a/old", "before")
	o.Endpoint = server.Link(t, 6<<20, storetest.Gone)
	expectError(t, open(t, o).Put(t.Context(), "a/new", bytes.NewReader(noise(large))), "a/new", "does not answer")
	expectKeys(t, direct, "", "a/old")

	// The abort could not get through.
	for _, dir := range []string{"b", "a"} {
		if n := server.Uploads(t, o.Prefix); n != 1 {
			t.Fatalf("before sweeping %s there are %d uploads", dir, n)
		}
		check(t, direct.Sweep(t.Context(), dir, func(o store.Object) bool { return o.Key == "a/new" }))
	}
	expectNoLeftovers(t, direct)
}

func retriesAPart(t *testing.T, server *storetest.Seaweed, o s3.Options) {
	for _, size := range []int{1 << 20, large} {
		o.Endpoint = server.Link(t, int64(size/2), storetest.Blip)
		s, data := open(t, o), noise(size)
		check(t, s.Put(t.Context(), "a", bytes.NewReader(data)))
		if !bytes.Equal(get(t, s, "a"), data) {
			t.Errorf("%d bytes read back changed", size)
		}
	}
}

func givesUpOnSilence(t *testing.T, server *storetest.Seaweed, o s3.Options) {
	o.Endpoint, o.Stall = server.Link(t, 1<<20, storetest.Silent), 200*time.Millisecond
	expectError(t, open(t, o).Put(t.Context(), "a", bytes.NewReader(noise(4<<20))), "no progress for 200ms")
	expectKeys(t, server.Store(t, o.Prefix), "")
}

func neverEndsADownloadEarly(t *testing.T, server *storetest.Seaweed, o s3.Options) {
	check(t, open(t, o).Put(t.Context(), "a", bytes.NewReader(noise(2<<20))))
	for outage, want := range map[storetest.Outage]string{storetest.Gone: "", storetest.Silent: "no progress"} {
		o.Endpoint, o.Stall = server.Link(t, 1<<20, outage), 2*time.Second
		body, err := open(t, o).Get(t.Context(), "a")
		check(t, err)
		_, err = io.ReadAll(body)
		expectError(t, err, want)
		check(t, body.Close())
	}
}

func abortsWhenCancelled(t *testing.T, server *storetest.Seaweed, o s3.Options) {
	ctx, cancel := context.WithCancel(t.Context())
	interrupt := meanwhile(func() {
		if n := server.Uploads(t, o.Prefix); n != 1 {
			t.Errorf("%d uploads are under way", n)
		}
		cancel()
	})
	expectError(t, open(t, o).Put(ctx, "a", io.MultiReader(bytes.NewReader(noise(large)), interrupt)), "context canceled")
	if n := server.Uploads(t, o.Prefix); n != 0 {
		t.Errorf("%d uploads are left", n)
	}
}

// SeaweedFS takes a minute to give up when it is full, so a stand-in refuses the parts.
func TestAFullServerIsQuotedAndItsUploadAborted(t *testing.T) {
	var aborted atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.Method {
		case http.MethodPost:
			fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
		case http.MethodDelete:
			aborted.Store(true)
			w.WriteHeader(http.StatusNoContent)
		default:
			w.WriteHeader(http.StatusInsufficientStorage)
			fmt.Fprint(w, "<Error><Code>XMinioStorageFull</Code><Message>No room is left.</Message></Error>")
		}
	}))
	defer server.Close()

	s := open(t, (&storetest.Seaweed{Endpoint: server.URL}).Options("full"))
	expectError(t, s.Put(t.Context(), "a", bytes.NewReader(noise(large))), "write s3://backups/full/a", "XMinioStorageFull: No room is left.")
	if !aborted.Load() {
		t.Error("the upload was not aborted")
	}
}
