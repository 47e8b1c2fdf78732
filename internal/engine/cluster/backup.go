package cluster

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"filippo.io/age"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

// Backup is where a cluster's backups go. Its paths are as the spec gives them,
// so a front end resolves those that are relative.
type Backup struct {
	// Store is empty if the spec names none.
	Store string
	S3    v1alpha1.S3

	// With neither Recipients nor Unencrypted, the choice is still to be made.
	Recipients  []string
	Unencrypted bool
	Retention   Retention
}

// Retention limits the backups that are kept. Zero is no limit.
type Retention struct {
	Count  int
	MaxAge time.Duration
}

const maxRetained = 100_000

func (r *resolver) backup(field diag.Path, in *v1alpha1.Backup) {
	if in == nil {
		return
	}
	b := &r.cluster.Backup
	b.Store, b.Recipients = in.Store, in.AgeRecipients
	if _, _, err := ParseStore(in.Store); err != nil {
		r.Add(diag.Errorf(field.Child("store"), "%v", err).WithFix("Write a directory, or s3://BUCKET/PREFIX. A server's URL goes in s3.endpoint."))
	}
	if in.S3 != nil {
		if b.S3 = *in.S3; b.S3.Endpoint != "" && !isServerURL(b.S3.Endpoint) {
			r.Add(diag.Errorf(field.Child("s3").Child("endpoint"), "not the URL of a server").
				WithFix("Write one such as https://s3.example.com:9000, with no path and no credentials."))
		}
	}

	encryption := field.Child("encryption")
	b.Unencrypted = oneOf(r, encryption, in.Encryption, v1alpha1.BackupEncryptionAge, v1alpha1.BackupEncryptionNone) == v1alpha1.BackupEncryptionNone
	if b.Unencrypted && len(b.Recipients) > 0 {
		r.Add(diag.Errorf(encryption, "backups cannot both have recipients and be unencrypted").WithFix("Remove this field, or ageRecipients."))
	}
	for i, text := range b.Recipients {
		// The text is not quoted, since it may be a private key.
		if parsed, _ := age.ParseRecipients(strings.NewReader(text)); len(parsed) != 1 || strings.ContainsAny(text, "\r\n") {
			r.Add(diag.Errorf(field.Child("ageRecipients").Index(i), "not an age public key").
				WithFix(`Write the one that "age-keygen -y" prints, which starts with age1.`))
		}
	}
	if in.Retention != nil {
		b.Retention = r.retention(field.Child("retention"), in.Retention)
	}
}

func (r *resolver) retention(field diag.Path, in *v1alpha1.Retention) (keep Retention) {
	if r.inRange(field.Child("count"), in.Count, 0, maxRetained) {
		keep.Count = int(in.Count)
	}
	if in.MaxAge != "" {
		var err error
		if keep.MaxAge, err = ParseAge(in.MaxAge); err != nil {
			r.Add(diag.Errorf(field.Child("maxAge"), "%q is not an age", in.MaxAge).WithFix("Write one with its unit, such as 36h or 30d."))
		}
	}
	return keep
}

// ParseAge reads a duration, or a number of days such as "30d".
func ParseAge(text string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	return 0, errors.New("write an age with its unit, such as 36h or 30d")
}

var (
	hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+:/`)
	s3URL     = regexp.MustCompile(`^s3://([A-Za-z0-9][A-Za-z0-9._-]{1,61}[A-Za-z0-9])((?:/[^/\\?#[:cntrl:]]+)*)/?$`)
)

// ParseStore reads the location of a store. The bucket is empty for a directory.
// The error does not quote the location, in case it has credentials in it.
func ParseStore(location string) (bucket, prefix string, err error) {
	if !hasScheme.MatchString(location) {
		return "", "", nil
	}
	parts := s3URL.FindStringSubmatch(location)
	if parts == nil || strings.Contains(parts[2]+"/", "/../") || strings.Contains(parts[2]+"/", "/./") {
		return "", "", errors.New("a store is a directory or s3://BUCKET/PREFIX")
	}
	return parts[1], strings.TrimPrefix(parts[2], "/"), nil
}

func isServerURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && strings.TrimSuffix(text, "/") == u.Scheme+"://"+u.Host
}
