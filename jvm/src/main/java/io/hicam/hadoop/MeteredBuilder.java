package io.hicam.hadoop;

import java.io.IOException;
import java.util.Map;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FSDataOutputStreamBuilder;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Stands in for a builder that opens its stream without calling any method that we can override. */
final class MeteredBuilder extends FSDataOutputStreamBuilder<FSDataOutputStream, MeteredBuilder> {
  private final FSDataOutputStreamBuilder<?, ?> real;
  private final Meter meter;
  private final Call call;

  MeteredBuilder(FileSystem fs, Path file, FSDataOutputStreamBuilder<?, ?> real, Meter meter, Call call) {
    super(fs, file);
    this.real = real;
    this.meter = meter;
    this.call = call;
  }

  @Override
  public MeteredBuilder getThisBuilder() {
    return this;
  }

  @Override
  public FSDataOutputStream build() throws IOException {
    real.permission(getPermission());
    real.bufferSize(getBufferSize());
    real.replication(getReplication());
    real.blockSize(getBlockSize());
    real.overwrite(getFlags().contains(CreateFlag.OVERWRITE));
    if (getFlags().contains(CreateFlag.CREATE)) {
      real.create();
    }
    if (getFlags().contains(CreateFlag.APPEND)) {
      real.append();
    }
    if (isRecursive()) {
      real.recursive();
    }
    if (getProgress() != null) {
      real.progress(getProgress());
    }
    if (getChecksumOpt() != null) {
      real.checksumOpt(getChecksumOpt());
    }
    for (Map.Entry<String, String> option : getOptions()) {
      if (getMandatoryKeys().contains(option.getKey())) {
        real.must(option.getKey(), option.getValue());
      } else {
        real.opt(option.getKey(), option.getValue());
      }
    }
    return meter.output(call, getPath(), real::build);
  }
}
