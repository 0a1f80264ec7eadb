import java.io.File;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.pinot.common.metadata.segment.SegmentZKMetadata;
import org.apache.pinot.common.utils.LLCSegmentName;
import org.apache.pinot.common.utils.config.QueryOptionsUtils;
import org.apache.pinot.segment.local.data.manager.TableDataManager;
import org.apache.pinot.segment.local.dedup.TableDedupMetadataManager;
import org.apache.pinot.segment.local.dedup.TableDedupMetadataManagerFactory;
import org.apache.pinot.segment.local.indexsegment.immutable.ImmutableSegmentLoader;
import org.apache.pinot.segment.local.indexsegment.mutable.MutableSegmentImpl;
import org.apache.pinot.segment.local.io.writer.impl.DirectMemoryManager;
import org.apache.pinot.segment.local.realtime.converter.RealtimeSegmentConverter;
import org.apache.pinot.segment.local.realtime.impl.RealtimeSegmentConfig;
import org.apache.pinot.segment.local.realtime.impl.RealtimeSegmentStatsHistory;
import org.apache.pinot.segment.local.segment.creator.TransformPipeline;
import org.apache.pinot.segment.local.segment.index.loader.IndexLoadingConfig;
import org.apache.pinot.segment.local.upsert.TableUpsertMetadataManager;
import org.apache.pinot.segment.local.upsert.TableUpsertMetadataManagerFactory;
import org.apache.pinot.segment.local.utils.IngestionUtils;
import org.apache.pinot.segment.local.utils.SchemaUtils;
import org.apache.pinot.segment.local.utils.TableConfigUtils;
import org.apache.pinot.segment.spi.ImmutableSegment;
import org.apache.pinot.segment.spi.IndexSegment;
import org.apache.pinot.segment.spi.SegmentContext;
import org.apache.pinot.spi.config.table.TableConfig;
import org.apache.pinot.spi.data.Schema;
import org.apache.pinot.spi.data.readers.GenericRow;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.plugin.PluginManager;
import org.apache.pinot.spi.stream.BytesStreamMessage;
import org.apache.pinot.spi.stream.LongMsgOffset;
import org.apache.pinot.spi.stream.StreamConfig;
import org.apache.pinot.spi.stream.StreamDataDecoder;
import org.apache.pinot.spi.stream.StreamDataDecoderImpl;
import org.apache.pinot.spi.stream.StreamMessageDecoder;
import org.apache.pinot.spi.stream.StreamMessageMetadata;
import org.apache.pinot.spi.utils.IngestionConfigUtils;
import org.apache.pinot.spi.utils.JsonUtils;

/** A real-time table, made of the parts that a Pinot server makes it of, without Kafka or a cluster. */
final class Table {
  final Schema schema;
  private final TableConfig config;
  private final File dir;
  private final StreamDataDecoder decoder;
  private final TransformPipeline transforms;
  private final Map<Integer, MutableSegmentImpl> consuming = new HashMap<>();
  private final List<ImmutableSegment> committed = new ArrayList<>();
  private TableDedupMetadataManager dedup;
  private TableUpsertMetadataManager upsert;
  private long offset;

  /** Validates both definitions as a controller does. */
  Table(String schemaJson, String tableJson, File parent) throws Exception {
    schema = Schema.fromString(schemaJson);
    config = JsonUtils.stringToObject(tableJson, TableConfig.class);
    SchemaUtils.validate(schema, List.of(config));
    TableConfigUtils.validateTableName(config);
    TableConfigUtils.validate(config, schema);

    dir = Files.createDirectory(parent.toPath().resolve(config.getTableName())).toFile();
    StreamConfig stream = IngestionConfigUtils.getFirstStreamConfig(config);
    StreamMessageDecoder<?> values = PluginManager.get().createInstance(stream.getDecoderClass());
    values.init(IngestionUtils.getFieldsForRecordExtractor(config, schema), stream, config, schema);
    decoder = new StreamDataDecoderImpl(values);
    transforms = new TransformPipeline(config, schema);
    forgetKeys();
  }

  /** Takes one Kafka record. Like a server, it passes over one that does not decode. */
  void consume(int partition, long timestamp, String value) throws Exception {
    StreamMessageMetadata metadata = new StreamMessageMetadata.Builder()
        .setRecordIngestionTimeMs(timestamp)
        .setOffset(new LongMsgOffset(offset), new LongMsgOffset(++offset))
        .setMetadata(Map.of("recordTimestamp", Long.toString(timestamp)))
        .build();
    GenericRow decoded = decoder.decode(new BytesStreamMessage(value.getBytes(StandardCharsets.UTF_8), metadata)).getResult();
    if (decoded == null) {
      return;
    }
    if (!consuming.containsKey(partition)) {
      consuming.put(partition, newSegment(partition));
    }
    for (GenericRow row : transforms.processRow(decoded).getTransformedRows()) {
      consuming.get(partition).index(row, metadata);
    }
  }

  /** Writes the consuming segments to disk, and then knows only what a restarted server reads from there. */
  void commitAndReload() throws Exception {
    List<String> names = segments().stream().map(IndexSegment::getSegmentName).toList();
    for (MutableSegmentImpl segment : consuming.values()) {
      File built = new File(dir, "building");
      String name = segment.getSegmentName();
      new RealtimeSegmentConverter(segment, null, built.getPath(), schema, config.getTableName(), config, name, false).build(null, null);
      Files.move(new File(built, name).toPath(), new File(dir, name).toPath());
    }
    consuming.clear();
    committed.clear();
    forgetKeys();
    for (String name : names) {
      ImmutableSegment segment = ImmutableSegmentLoader.load(new File(dir, name), new IndexLoadingConfig(config, schema), true);
      int partition = new LLCSegmentName(name).getPartitionGroupId();
      if (dedup != null) {
        dedup.getOrCreatePartitionManager(partition).addSegment(segment);
      }
      if (upsert != null) {
        upsert.getOrCreatePartitionManager(partition).addSegment(segment);
      }
      committed.add(segment);
    }
  }

  /** Returns the segments, each with the rows that a query with these options may see. */
  List<SegmentContext> visible(Map<String, String> options) {
    List<SegmentContext> contexts = segments().stream()
        .filter(segment -> segment.getSegmentMetadata().getTotalDocs() > 0) // as a server prunes them
        .map(SegmentContext::new)
        .toList();
    if (upsert != null && !QueryOptionsUtils.isSkipUpsert(options)) {
      upsert.setSegmentContexts(contexts, options);
    }
    return contexts;
  }

  private List<IndexSegment> segments() {
    List<IndexSegment> all = new ArrayList<>(committed);
    all.addAll(consuming.values());
    return all;
  }

  private MutableSegmentImpl newSegment(int partition) throws IOException, ClassNotFoundException {
    String name = new LLCSegmentName(schema.getSchemaName(), partition, committed.size(), System.currentTimeMillis()).getSegmentName();
    return new MutableSegmentImpl(new RealtimeSegmentConfig.Builder(config, schema)
        .setTableNameWithType(config.getTableName())
        .setSegmentName(name)
        .setStreamName(schema.getSchemaName())
        .setSchema(schema)
        .setTimeColumnName(config.getValidationConfig().getTimeColumnName())
        .setCapacity(100_000)
        .setSegmentZKMetadata(new SegmentZKMetadata(name))
        .setMemoryManager(new DirectMemoryManager(name))
        .setStatsHistory(RealtimeSegmentStatsHistory.deserializeFrom(new File(dir, "stats")))
        .setConsumerDir(new File(dir, "consumers").getPath())
        .setPartitionDedupMetadataManager(dedup == null ? null : dedup.getOrCreatePartitionManager(partition))
        .setPartitionUpsertMetadataManager(upsert == null ? null : upsert.getOrCreatePartitionManager(partition))
        .build(), null);
  }

  private void forgetKeys() {
    // The keepers of keys want no more of their server than a directory and locks.
    TableDataManager server = (TableDataManager) Proxy.newProxyInstance(getClass().getClassLoader(),
        new Class<?>[] {TableDataManager.class}, (proxy, method, args) -> switch (method.getName()) {
          case "getTableDataDir" -> dir;
          case "getSegmentLock" -> new ReentrantLock();
          default -> null;
        });
    PinotConfiguration defaults = new PinotConfiguration();
    dedup = config.isDedupEnabled() ? TableDedupMetadataManagerFactory.create(defaults, config, schema, server, null) : null;
    upsert = config.isUpsertEnabled() ? TableUpsertMetadataManagerFactory.create(defaults, config, schema, server, null) : null;
  }
}
