// Package s3 is a store in a bucket of Amazon S3, or of a server that speaks its
// protocol. It is the only package that links an S3 client.
//
// No call hangs: a request fails once it has made no progress for a while, and is
// retried a few times.
package s3

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"lemnos.dev/lemnos/internal/store"
)

const (
	defaultStall = 30 * time.Second
	attempts     = 6
)

// Options says where a store is, and how to reach it.
type Options struct {
	Bucket string
	// Prefix is a directory in the bucket, without a "/" at either end.
	Prefix string

	// Endpoint is the server's URL. The default is AWS.
	Endpoint string
	// Region defaults to what the server says.
	Region string
	// CAFile holds PEM certificates to trust besides the system's.
	CAFile string
	// CA is such certificates themselves, in place of a file.
	CA string
	// PathStyle defaults to false for AWS, and to true for most others.
	PathStyle *bool

	// Keys are the credentials. If they are nil, the process's AWS environment and
	// profile supply them, and any of Endpoint, Region and CAFile that is empty.
	Keys *Keys
	// Stall is how long a request may make no progress. The default is 30 seconds.
	Stall time.Duration
}

// Store implements [store.Store].
type Store struct {
	client *minio.Core
	bucket string
	// prefix is empty or ends in "/".
	prefix string
}

// New returns a store in a bucket that must exist. It makes no network call.
func New(o Options) (*Store, error) {
	prefix, err := store.Prefix(o.Prefix)
	if err != nil {
		return nil, err
	}
	credentials, err := o.complete()
	if err != nil {
		return nil, err
	}
	endpoint, err := url.Parse(cmp.Or(o.Endpoint, "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || endpoint.Host == "" ||
		endpoint.User != nil || endpoint.RequestURI() != "/" {
		// It is not quoted, since it may have credentials in it.
		return nil, errors.New("the S3 endpoint is not a URL such as https://s3.example.com:9000, with no path and no credentials")
	}
	transport, err := newTransport(o.CAFile, []byte(o.CA), cmp.Or(o.Stall, defaultStall))
	if err != nil {
		return nil, err
	}

	lookup := minio.BucketLookupAuto
	if o.PathStyle != nil {
		if lookup = minio.BucketLookupDNS; *o.PathStyle {
			lookup = minio.BucketLookupPath
		}
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentials, Secure: endpoint.Scheme == "https", Transport: transport, Region: o.Region, BucketLookup: lookup, MaxRetries: attempts,
	})
	if err != nil {
		return nil, fmt.Errorf("use the S3 endpoint: %w", err)
	}
	return &Store{client: client, bucket: o.Bucket, prefix: prefix}, nil
}

func (s *Store) String() string { return s.url("") }

func (s *Store) url(key string) string {
	return strings.TrimSuffix("s3://"+s.bucket+"/"+s.prefix+key, "/")
}

// Get implements [store.Store].
func (s *Store) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := store.CheckKey(key); err != nil {
		return nil, err
	}
	body, _, _, err := s.client.GetObject(ctx, s.bucket, s.prefix+key, minio.GetObjectOptions{})
	return body, s.failure("read", key, err)
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, dir string) ([]store.Object, error) {
	under, err := store.Prefix(dir)
	if err != nil {
		return nil, err
	}
	var objects []store.Object
	for o := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.prefix + under, Recursive: true, FetchOwner: new(false)}) {
		if o.Err != nil {
			return nil, s.failure("list", dir, o.Err)
		}
		// Consoles make an object for each folder, whose name is no valid key.
		if key, ok := strings.CutPrefix(o.Key, s.prefix); ok && store.CheckKey(key) == nil {
			objects = append(objects, store.Object{Key: key, Size: o.Size, Modified: o.LastModified})
		}
	}
	// The client ends a cancelled listing as if it were complete.
	if err := ctx.Err(); err != nil {
		return nil, s.failure("list", dir, err)
	}
	slices.SortFunc(objects, func(a, b store.Object) int { return cmp.Compare(a.Key, b.Key) })
	return objects, nil
}

// Delete implements [store.Store].
func (s *Store) Delete(ctx context.Context, key string) error {
	if err := store.CheckKey(key); err != nil {
		return err
	}
	err := s.failure("delete", key, s.client.RemoveObject(ctx, s.bucket, s.prefix+key, minio.RemoveObjectOptions{}))
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// failure names the action and its object, and the cause in plain words.
func (s *Store) failure(action, key string, err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[minio.ErrorResponse](err); ok {
		switch refusal.Code {
		case minio.NoSuchKey:
			err = store.ErrNotFound
		case minio.NoSuchBucket:
			err = fmt.Errorf("the bucket %s does not exist", s.bucket)
		default:
			err = fmt.Errorf("the server answered %s: %w", refusal.Code, refusal)
		}
	} else if request, ok := err.(*url.Error); ok { //nolint:errorlint // One that is wrapped is about another server.
		if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
			err = fmt.Errorf("%w; name the server's CA file to trust it", request.Err)
		} else {
			err = fmt.Errorf("the store at %s does not answer: %w", s.client.EndpointURL().Host, request.Err)
		}
	}
	return fmt.Errorf("%s %s: %w", action, s.url(key), err)
}
