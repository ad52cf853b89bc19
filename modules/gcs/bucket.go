package gcs

import (
	"context"
	"io"
	"net/url"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/modules/internal/bucket"
)

// A storageBucket speaks the two requests of Cloud Storage that a download needs.
type storageBucket struct {
	http     *httpx.Client
	endpoint *url.URL
	name     string
	// token is nil for an emulator.
	token func(context.Context) (string, error)
}

func (b *storageBucket) Open(ctx context.Context, key, generation string) (io.ReadCloser, error) {
	req, err := b.request(ctx, "/"+b.name+"/"+key)
	if err != nil {
		return nil, err
	}
	req.URL.RawPath = "/" + b.name + "/" + url.PathEscape(key)
	if generation != "" {
		req.URL.RawQuery = "generation=" + generation
	}
	content, _, err := b.http.Download(ctx, req)
	return content, err
}

func (b *storageBucket) List(ctx context.Context, prefix, token string) ([]bucket.Object, string, error) {
	req, err := b.request(ctx, "/storage/v1/b/"+b.name+"/o")
	if err != nil {
		return nil, "", err
	}
	query := url.Values{"prefix": {prefix}, "fields": {"items(name,size),nextPageToken"}}
	if token != "" {
		query.Set("pageToken", token)
	}
	req.URL.RawQuery = query.Encode()
	reply, err := b.http.Get(ctx, req)
	if err != nil {
		return nil, "", err
	}
	var page struct {
		Items []struct {
			Name string
			Size int64 `json:",string"`
		}
		NextPageToken string
	}
	if err := reply.Decode(&page); err != nil {
		return nil, "", err
	}
	objects := make([]bucket.Object, len(page.Items))
	for i, item := range page.Items {
		objects[i] = bucket.Object{Key: item.Name, Size: item.Size}
	}
	return objects, page.NextPageToken, nil
}

func (b *storageBucket) request(ctx context.Context, path string) (req httpx.Request, err error) {
	u := *b.endpoint
	u.Path = path
	req = httpx.Request{URL: &u, TokenOrigin: b.endpoint}
	if b.token != nil {
		req.Token, err = b.token(ctx)
	}
	return req, err
}
