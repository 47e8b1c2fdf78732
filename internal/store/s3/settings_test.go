package s3

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

const secret = "a-secret-that-no-error-may-show"

// fakeAWS stands for S3 and for each service that hands out credentials.
type fakeAWS struct {
	mu        sync.Mutex
	signature string
}

func (f *fakeAWS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	switch {
	case r.URL.Path == "/container":
		fmt.Fprintf(w, `{"AccessKeyId": "container", "SecretAccessKey": %q, "Token": "session", "Expiration": %q}`, secret, expiry)
	case r.FormValue("Action") == "AssumeRoleWithWebIdentity":
		fmt.Fprintf(w, `<R><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>web</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>
			<SessionToken>session</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleWithWebIdentityResult></R>`, secret, expiry)
	default:
		f.mu.Lock()
		defer f.mu.Unlock()
		f.signature = r.Header.Get("Authorization")
		fmt.Fprint(w, "<ListBucketResult/>")
	}
}

// isolate takes the machine's own AWS settings away, and switches the instance's off.
func isolate(t *testing.T) (dir string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	dir = t.TempDir()
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(dir, "credentials"))
	return dir
}

func TestTheEnvironmentSuppliesWhatOptionsLeaveOut(t *testing.T) {
	aws := &fakeAWS{}
	plain, secure := httptest.NewServer(aws), httptest.NewTLSServer(aws)
	defer plain.Close()
	defer secure.Close()
	keys := "AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=" + secret

	for name, c := range map[string]struct {
		env, config     string
		options         Options
		signed, failure string
	}{
		"variables":              {env: keys + " AWS_REGION=eu-north-1 AWS_ENDPOINT_URL=$PLAIN", signed: "env/.*eu-north-1"},
		"the endpoint for S3":    {env: keys + " AWS_REGION=r AWS_ENDPOINT_URL=$SECURE AWS_ENDPOINT_URL_S3=$PLAIN", signed: "env/"},
		"a CA bundle":            {env: keys + " AWS_REGION=r AWS_ENDPOINT_URL=$SECURE AWS_CA_BUNDLE=$DIR/ca", signed: "env/"},
		"options over variables": {env: keys + " AWS_REGION=r AWS_ENDPOINT_URL=$SECURE", options: Options{Endpoint: plain.URL, Region: "mine"}, signed: "env/.*mine"},
		"a profile": {
			env: "AWS_PROFILE=p", signed: "profile/.*far",
			config: "[profile p]\nregion=far\nendpoint_url=$SECURE\nca_bundle=$DIR/ca\naws_access_key_id=profile\naws_secret_access_key=" + secret,
		},
		"a container's role": {env: "AWS_REGION=r AWS_ENDPOINT_URL=$PLAIN AWS_CONTAINER_CREDENTIALS_FULL_URI=$PLAIN/container", signed: "container/.*security-token"},
		"a web identity":     {env: "AWS_REGION=r AWS_ENDPOINT_URL=$PLAIN AWS_ENDPOINT_URL_STS=$PLAIN AWS_ROLE_ARN=arn:aws:iam::1:role/r AWS_WEB_IDENTITY_TOKEN_FILE=$DIR/ca", signed: "web/.*security-token"},
		"no credentials":     {env: "AWS_REGION=r AWS_ENDPOINT_URL=$PLAIN", failure: "no AWS credentials.*AWS_EC2_METADATA_DISABLED"},
		"a garbled process":  {env: "AWS_REGION=r AWS_ENDPOINT_URL=$PLAIN", config: "[default]\ncredential_process=echo " + secret, failure: "credential_process failed"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := isolate(t)
			expand := strings.NewReplacer("$PLAIN", plain.URL, "$SECURE", secure.URL, "$DIR", dir).Replace
			for variable := range strings.FieldsSeq(c.env) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, expand(value))
			}
			check(t, os.WriteFile(filepath.Join(dir, "config"), []byte(expand(c.config)), 0o600))
			check(t, os.WriteFile(filepath.Join(dir, "ca"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))

			c.options.Bucket, aws.signature = "backups", ""
			s, err := New(c.options)
			check(t, err)
			if host := s.client.EndpointURL().Hostname(); host != "127.0.0.1" {
				t.Fatalf("the store would go to %s", host)
			}
			_, err = s.List(t.Context(), "")
			if c.failure != "" {
				expectMatch(t, fmt.Sprint(err), c.failure)
				return
			}
			check(t, err)
			expectMatch(t, aws.signature, "Credential="+c.signed)
		})
	}
}

// Signing a URL sends nothing.
func TestPathStyleSaysWhereTheBucketGoes(t *testing.T) {
	for style, want := range map[*bool]string{nil: "localhost/backups/a", new(true): "localhost/backups/a", new(false): "backups.localhost/a"} {
		s, err := New(Options{Bucket: "backups", Endpoint: "https://localhost", Region: "r", PathStyle: style, Keys: &Keys{"id", secret}})
		check(t, err)
		u, err := s.client.PresignedGetObject(t.Context(), "backups", "a", time.Minute, nil)
		check(t, err)
		if got := u.Host + u.Path; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for o, want := range map[Options]string{
		{Endpoint: "localhost:9000"}:                             "not a URL",
		{Endpoint: "https://localhost/backups"}:                  "not a URL",
		{Endpoint: "https://id:" + secret + "@localhost"}:        "not a URL",
		{Endpoint: "https://localhost", CAFile: "absent"}:        "read the store's CA file",
		{Endpoint: "https://localhost", CAFile: "s3.go"}:         "no PEM certificate",
		{Endpoint: "https://localhost", Prefix: "a/../../other"}: "not a valid key",
	} {
		o.Keys = &Keys{"id", secret}
		_, err := New(o)
		expectMatch(t, fmt.Sprintf("%v %#v", err, *o.Keys), want)
	}
}

func expectMatch(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) || strings.Contains(got, secret) {
		t.Errorf("got %q, want a match of %q and no secret", got, pattern)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
