package factory

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// maxBytes bounds a factory's answer, and each file that the client reads.
const maxBytes = 1 << 20

var idSyntax = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Client registers schematics.
type Client struct {
	// CAFile holds certificates to trust besides the system's.
	CAFile string
	// Timeout bounds each schematic's request.
	Timeout time.Duration
	// Getenv leads to the credentials.
	Getenv func(string) string
	// Hidden is text to keep out of messages, should a factory repeat it.
	Hidden []string
}

// Register posts each distinct schematic to its factory, which is safe to repeat,
// and sets RegisteredID. It carries on past a failure.
func (c *Client) Register(ctx context.Context, images []*Image) diag.List {
	client, err := c.httpClient()
	if err != nil {
		return diag.List{diag.Errorf("--factory-ca-file", "%v", err).WithFix("Name a file of PEM certificates.")}
	}
	defer client.CloseIdleConnections()
	problems := c.checkAudience(images)
	if problems != nil {
		return problems
	}

	answers := map[string]string{}
	for _, image := range images {
		key := image.factoryURL() + "/" + image.SchematicID
		if _, done := answers[key]; !done && image.SchematicID != "" {
			var found diag.List
			answers[key], found = c.register(ctx, client, image)
			for _, d := range found {
				d.Nodes = image.Nodes
				problems.Add(d)
			}
		}
		image.RegisteredID = answers[key]
	}
	return problems
}

func (c *Client) httpClient() (*http.Client, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		pem, err := files.Read(c.CAFile, maxBytes)
		if err != nil {
			return nil, err
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate", c.CAFile)
		}
	}
	return &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, MaxResponseHeaderBytes: maxBytes},
		// Neither the credentials nor the schematic go where the cluster file does not say.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

func (c *Client) register(ctx context.Context, client *http.Client, image *Image) (string, diag.List) {
	host := image.source.Factory
	if image.source.Schematic == "" {
		return "", diag.List{diag.Warnf("", "schematic %s is given by its ID alone, so there is nothing to register", image.SchematicID).
			WithFix("Make sure that %s has it, or write it out under image.", host)}
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()

	login, err := c.credentials(ctx, image)
	if err != nil {
		return "", diag.List{diag.Errorf("", "cannot read the credentials for %s: %v", host, err).WithFix(fixLogin, host)}
	}
	id, err := post(ctx, client, image, login)
	if err != nil {
		var scrubber machineconfig.Scrubber
		scrubber.Learn(c.Hidden...)
		cause, fix := c.explain(err, image, login)
		return "", diag.List{diag.Errorf("", "cannot register schematic %s with %s: %s", image.SchematicID, host,
			machineconfig.Shorten(scrubber.Scrub(login.hide(cause)))).WithFix("%s", fix)}
	}
	if id != image.SchematicID {
		return id, diag.List{diag.Errorf("", "%s gave the ID %s to schematic %s, so it may not serve these URLs", host, id, image.SchematicID).
			WithFix("Pin the factory's ID. In place of the extensions, kernelArgs, overlay or schematic under image, write schematicID: %s", id)}
	}
	return id, nil
}

// refusal is an answer that is not a success.
type refusal struct {
	status int
	body   string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("it answered %d %s", r.status, http.StatusText(r.status))
}

func post(ctx context.Context, client *http.Client, image *Image, login credentials) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, image.factoryURL()+"/schematics", strings.NewReader(image.source.Schematic))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/yaml")
	login.sign(request)
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()

	body, err := io.ReadAll(io.LimitReader(response.Body, maxBytes+1))
	var answer struct {
		ID string `json:"id"`
	}
	switch {
	case err != nil:
		return "", err
	case len(body) > maxBytes:
		return "", fmt.Errorf("its answer is larger than %d MiB", maxBytes>>20)
	case response.StatusCode != http.StatusCreated && response.StatusCode != http.StatusOK:
		return "", &refusal{response.StatusCode, string(body)}
	case json.Unmarshal(body, &answer) != nil || !idSyntax.MatchString(answer.ID):
		return "", errors.New("its answer holds no schematic ID")
	}
	return answer.ID, nil
}

// explain says why a request failed, and what to do.
func (c *Client) explain(err error, image *Image, login credentials) (cause, fix string) {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	r, refused := errors.AsType[*refusal](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("no answer within %s", c.Timeout), "Check the network, or raise --timeout."
	case errors.Is(err, http.ErrSchemeMismatch):
		return "it serves no TLS", "Write http:// before the host in image.factory."
	case untrusted:
		return "its certificate is from an unknown authority", "Pass that authority's certificate with --factory-ca-file FILE."
	case !refused:
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
		return err.Error(), login.advice(image)
	case r.status == http.StatusBadRequest || r.status == http.StatusPaymentRequired:
		return err.Error() + ": " + r.body, "Check the settings under image. An older factory knows fewer of them."
	case r.status/100 == 3:
		return err.Error() + ", and redirects are not followed", "Set image.factory to the factory's own address."
	}
	return err.Error(), "Check image.factory, and try again."
}
