package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"lemnos.dev/lemnos/internal/store"
)

const (
	partSize = 8 << 20
	maxParts = 10_000
	// buffers bounds memory: one part fills while the others are sent.
	buffers = 3
	// abortTime is how long a failed upload spends on freeing its parts.
	abortTime = 10 * time.Second
)

// Put implements [store.Store]. An object larger than one part is a multipart
// upload, which is aborted if it fails.
func (s *Store) Put(ctx context.Context, key string, content io.Reader) error {
	if err := store.CheckKey(key); err != nil {
		return err
	}
	first, err := fill(make([]byte, partSize), content)
	switch {
	case err == nil && len(first) < partSize:
		_, err = s.client.PutObject(ctx, s.bucket, s.prefix+key, bytes.NewReader(first), int64(len(first)), contentMD5(first), "",
			minio.PutObjectOptions{DisableContentSha256: true})
	case err == nil:
		err = s.upload(ctx, s.prefix+key, first, content)
	}
	return s.failure("write", key, err)
}

// fill is io.ReadFull, except that it tells the end of content from content's own
// io.ErrUnexpectedEOF. Only the last part is short.
func fill(buffer []byte, content io.Reader) ([]byte, error) {
	for filled := 0; filled < len(buffer); {
		n, err := content.Read(buffer[filled:])
		if filled += n; err == io.EOF {
			return buffer[:filled], nil
		} else if err != nil {
			return nil, err
		}
	}
	return buffer, nil
}

// contentMD5 is the checksum that every server checks, and that Object Lock demands.
func contentMD5(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (s *Store) upload(ctx context.Context, object string, first []byte, rest io.Reader) error {
	id, err := s.client.NewMultipartUpload(ctx, s.bucket, object, minio.PutObjectOptions{})
	if err != nil {
		return err
	}
	parts, err := s.sendParts(ctx, object, id, first, rest)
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

func (s *Store) sendParts(ctx context.Context, object, id string, part []byte, rest io.Reader) ([]minio.CompletePart, error) {
	group, ctx := errgroup.WithContext(ctx)
	free := make(chan []byte, buffers)
	for range buffers - 1 {
		free <- make([]byte, partSize)
	}
	parts := make([]minio.CompletePart, 0, maxParts)
	send := func(data []byte) {
		parts = append(parts, minio.CompletePart{PartNumber: len(parts) + 1})
		record := &parts[len(parts)-1]
		group.Go(func() error {
			sent, err := s.client.PutObjectPart(ctx, s.bucket, object, id, record.PartNumber, bytes.NewReader(data), int64(len(data)),
				minio.PutObjectPartOptions{Md5Base64: contentMD5(data), DisableContentSha256: true})
			if record.ETag = sent.ETag; err == nil {
				free <- data
			}
			return err
		})
	}

	var err error
	for len(part) > 0 {
		if len(parts) == maxParts {
			err = fmt.Errorf("the object is larger than %d GiB", maxParts*partSize>>30)
			break
		}
		if send(part); len(part) < partSize {
			break
		}
		select {
		case buffer := <-free:
			part, err = fill(buffer, rest)
		case <-ctx.Done():
			return nil, cmp.Or(group.Wait(), ctx.Err())
		}
	}
	// Parts in flight finish even after an error, so that none lands after the abort.
	return parts, cmp.Or(err, group.Wait())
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
