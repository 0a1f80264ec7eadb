package fsclient_test

import (
	"log"
	"net/http"

	"github.com/hicam/hicam/fsclient"
)

func ExampleMeter_Transport() {
	meter, err := fsclient.FromEnvironment()
	if err != nil {
		log.Print(err)
	}
	defer func() { _ = meter.Close() }()

	transport, err := meter.Transport(nil, fsclient.TransportOptions{S3: []string{"https://minio.example.com:9000"}})
	if err != nil {
		log.Print(err)
		return
	}
	client := &http.Client{Transport: transport} // for s3.Options.HTTPClient, or any other SDK
	defer client.CloseIdleConnections()
}
