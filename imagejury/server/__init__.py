"""What `imagejury serve` puts around Django: processes, the port, threads and a page cache."""
