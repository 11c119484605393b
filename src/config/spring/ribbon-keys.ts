/** The keys that may stand under `ribbon.` in Spring's files. */
import { closest, fold } from '../spelling';

/** Those with a meaning here. */
export const MAPPED_KEYS = [
  'ActiveConnectionsLimit',
  'ConnectTimeout',
  'enableMetrics',
  'EnableZoneAffinity',
  'EnableZoneExclusivity',
  'eureka.enabled',
  'listOfServers',
  'MaxAutoRetries',
  'MaxAutoRetriesNextServer',
  'NFLoadBalancerPingClassName',
  'NFLoadBalancerPingInterval',
  'NFLoadBalancerRuleClassName',
  'NIWSServerListClassName',
  'NIWSServerListFilterClassName',
  'OkToRetryOnAllOperations',
  'ReadTimeout',
  'retryableStatusCodes',
  'ServerListRefreshInterval',
  'ServerWeightTaskTimerInterval',
] as const;

export type MappedKey = (typeof MAPPED_KEYS)[number];

const BY_SPELLING = new Map<string, MappedKey>([
  ...MAPPED_KEYS.map((key) => [fold(key), key] as const),
  [fold('MaxAutoRetriesNextServers'), 'MaxAutoRetriesNextServer'],
  ['rule', 'NFLoadBalancerRuleClassName'],
]);

export function mappedKey(written: string): MappedKey | undefined {
  return BY_SPELLING.get(fold(written));
}

/** The key that a slip of the hand stands for, or one with a word left off or added. */
export function likelyKey(written: string, javaOnly: Iterable<string>): string | undefined {
  const folded = fold(written);
  const overlaps = (key: string): boolean =>
    /^[a-z]{9,}$/.test(folded) && (fold(key).includes(folded) || folded.includes(fold(key)));
  return closest(written, [...MAPPED_KEYS, ...javaOnly]) ?? MAPPED_KEYS.findLast(overlaps);
}

/** Those that only Ribbon's Java client can act on, by what to tell the user. */
const JAVA_ONLY: Readonly<Record<string, string>> = {
  'set TLS up in the channel credentials': `
    IsSecure SecurePort KeyStore KeyStorePassword TrustStore TrustStorePassword IsClientAuthRequired
    IsHostnameValidationRequired CustomSSLSocketFactoryClassName`,
  'a channel always connects when it is created': `
    eager-load.enabled eager-load.clients InitializeNFLoadBalancer EnablePrimeConnections
    PrimeConnectionsClassName PrimeConnectionsURI MaxRetriesPerServerPrimeConnection
    MaxTotalTimeToPrimeConnections MinPrimeConnectionsRatio`,
  'each instance has one HTTP/2 connection, and no pool': `
    EnableConnectionPool MaxConnectionsPerHost MaxTotalConnections MaxHttpConnectionsPerHost
    MaxTotalHttpConnections PoolMaxThreads PoolMinThreads PoolKeepAliveTime PoolKeepAliveTimeUnits
    ConnectionManagerTimeout ConnectionPoolCleanerTaskEnabled ConnIdleEvictTimeMilliSeconds
    ConnectionCleanerRepeatInterval StaleCheckingEnabled
    IgnoreUserTokenInConnectionPoolForSecureClient`,
  'the service is named by the target, ribbon:///NAME': `
    AppName VipAddress DeploymentContextBasedVipAddresses PrioritizeVipAddressBasedServers
    VipAddressResolverClassName`,
  'see instanceBreaker': `
    EnableMarkingServerDownOnReachingFailureLimit ServerDownFailureLimit
    ServerDownStatWindowInMillis`,
  'zones have no thresholds to set; see zonePolicy': `
    zoneAffinity.maxLoadPerServer zoneAffinity.maxBlackOutServesrPercentage
    zoneAffinity.minAvailableServers`,
  'every listed instance is used': `
    ServerListSubsetFilter.size ServerListSubsetFilter.forceEliminatePercent
    ServerListSubsetFilter.eliminationFailureThresold
    ServerListSubsetFilter.eliminationConnectionThresold`,
  'see retryBackoff': 'BackoffTimeout',
  'it sets up the Java client': `
    okhttp.enabled httpclient.enabled restclient.enabled http.client.enabled ClientClassName
    NFLoadBalancerClassName NFLoadBalancerStatsClassName NFLoadBalancerMaxTotalPingTime
    ServerListUpdaterClassName RulePredicateClasses RequestSpecificRetryOn RequestIdHeaderName
    Version Port ForceClientPortConfiguration UseIPAddrForServer TargetRegion
    eureka.approximateZoneFromHostname ReceiveBufferSize SendBufferSize Linger FollowRedirects
    GZipPayload EnableGZIPContentEncodingFilter ProxyHost ProxyPort`,
};

export function javaOnlyKeys(): Map<string, string> {
  return new Map(
    Object.entries(JAVA_ONLY).flatMap(([remark, keys]) =>
      Array.from(keys.matchAll(/\S+/g), ([key]) => [key, remark] as const),
    ),
  );
}
