package s3

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"lemnos.dev/lemnos/internal/store"
)

const (
	maxParts = 10_000
	// abortTime is how long a failed upload spends on freeing its parts.
	abortTime = 10 * time.Second
)

// Put implements [store.Store]. An object larger than one part is a multipart
// upload, which is aborted if it fails.
func (s *Store) Put(ctx context.Context, key string, content io.Reader) error {
	if err := store.CheckKey(key); err != nil {
		return err
	}
	return s.failure("write", key, s.put(ctx, s.prefix+key, content))
}

func (s *Store) put(ctx context.Context, object string, content io.Reader) error {
	first, err := newPart()
	if err != nil {
		return err
	}
	defer first.free()
	if err := first.fill(content); err != nil {
		return err
	}
	if first.size() < partSize {
		_, err = s.client.PutObject(ctx, s.bucket, object, first.reader(), first.size(), first.md5(), "", minio.PutObjectOptions{DisableContentSha256: true})
		return err
	}

	id, err := s.client.NewMultipartUpload(ctx, s.bucket, object, minio.PutObjectOptions{})
	if err != nil {
		return err
	}
	parts, err := s.sendParts(ctx, object, id, first, content)
	if err == nil {
		_, err = s.client.CompleteMultipartUpload(ctx, s.bucket, object, id, parts, minio.PutObjectOptions{})
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTime)
		defer cancel()
		_ = s.client.AbortMultipartUpload(ctx, s.bucket, object, id) // Sweep gets another chance.
	}
	return err
}

// sendParts fills each part while it sends the one before. None is in flight when
// it returns, so none can land after an abort.
func (s *Store) sendParts(ctx context.Context, object, id string, current *part, rest io.Reader) (parts []minio.CompletePart, err error) {
	next, err := newPart()
	if err != nil {
		return nil, err
	}
	defer next.free()

	for number := 1; number <= maxParts; number++ {
		var sent minio.ObjectPart
		done := make(chan error)
		go func() {
			var err error
			sent, err = s.client.PutObjectPart(ctx, s.bucket, object, id, number, current.reader(), current.size(),
				minio.PutObjectPartOptions{Md5Base64: current.md5(), DisableContentSha256: true})
			done <- err
		}()
		last := current.size() < partSize
		if !last {
			err = next.fill(rest)
		}
		if err := cmp.Or(err, <-done); err != nil {
			return nil, err
		}
		if parts = append(parts, minio.CompletePart{PartNumber: number, ETag: sent.ETag}); last || next.size() == 0 {
			return parts, nil
		}
		current, next = next, current
	}
	return nil, fmt.Errorf("the object is larger than %d GiB", maxParts*partSize>>30)
}

// Sweep implements [store.Store], by aborting multipart uploads.
func (s *Store) Sweep(ctx context.Context, dir string, abandoned func(store.Object) bool) error {
	under, err := store.Prefix(dir)
	if err != nil {
		return err
	}
	for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated; {
		if page, err = s.client.ListMultipartUploads(ctx, s.bucket, s.prefix+under, page.NextKeyMarker, page.NextUploadIDMarker, "", 1000); err != nil {
			return s.failure("list the uploads to", dir, err)
		}
		for _, upload := range page.Uploads {
			key, ok := strings.CutPrefix(upload.Key, s.prefix)
			if !ok || !strings.HasPrefix(key, under) || !abandoned(store.Object{Key: key, Size: upload.Size, Modified: upload.Initiated}) {
				continue
			}
			if err := s.client.AbortMultipartUpload(ctx, s.bucket, upload.Key, upload.UploadID); err != nil {
				return s.failure("abort the upload to", key, err)
			}
		}
		page.IsTruncated = page.IsTruncated && len(page.Uploads) > 0
	}
	return nil
}
