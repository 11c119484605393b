/** The keys that may stand under `ribbon.` in Spring's files. */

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
