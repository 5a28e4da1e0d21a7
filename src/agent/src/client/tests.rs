use std::collections::VecDeque;

use async_trait::async_trait;
use zoneflip_model::{Bucket, Change, Fencing, Guard, ObjectRef, Rates, RecordSet};

use super::*;

const THROTTLED: ProviderError = ProviderError::Throttled { retry_after: None };
const BUSY: ProviderError = ProviderError::Busy(String::new());
/// The serial after catching up. A listing has serial 1.
const CAUGHT_UP: u32 = 9;

/// Has three pages of one set each, and answers each call as its script says.
struct Scripted {
    capabilities: Capabilities,
    script: Mutex<VecDeque<Result<(), ProviderError>>>,
    batches: Mutex<Vec<Batch>>,
}

impl Scripted {
    fn new(script: impl IntoIterator<Item = Result<(), ProviderError>>) -> Arc<Self> {
        let changes = Some(Bucket { burst: 90, per_second: 1.0 });
        Self::with_rates(Rates { changes, ..Rates::default() }, script)
    }

    fn with_rates(
        rates: Rates,
        script: impl IntoIterator<Item = Result<(), ProviderError>>,
    ) -> Arc<Self> {
        let capabilities = Capabilities {
            fencing: Fencing::Rewrite,
            rates,
            ..Capabilities::unlimited("scripted")
        };
        let script = Mutex::new(script.into_iter().collect());
        Arc::new(Self { capabilities, script, batches: Mutex::default() })
    }

    fn clients(self: &Arc<Self>) -> Clients {
        Clients::new(Arc::new(Always(self.clone())), Arc::new(Metrics::new()))
    }

    async fn client(self: &Arc<Self>) -> Arc<Client> {
        self.clients().open(&secret("key")).await.unwrap()
    }
}

#[async_trait]
impl Provider for Scripted {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn account(&self) -> String {
        "account".into()
    }

    async fn zones(&self, _: Option<&Opaque>) -> Result<Page<Zone>, ProviderError> {
        Ok(Page { items: vec![zone()], next: Some(Opaque::default()), serial: None })
    }

    async fn read(
        &self,
        _: &Zone,
        _: &Scope,
        cursor: Option<&Opaque>,
    ) -> Result<Page<RecordSet>, ProviderError> {
        self.script.lock().pop_front().unwrap_or(Ok(()))?;
        let page = cursor.map_or(1, |cursor| *cursor.get::<u32>().unwrap());
        let next = (page < 3).then(|| Opaque::new(page + 1));
        Ok(Page { items: vec![set(page)], next, serial: Some(page) })
    }

    async fn catch_up(&self, _: &Zone, snapshot: &mut Snapshot) -> Result<bool, ProviderError> {
        self.script.lock().pop_front().unwrap_or(Ok(()))?;
        snapshot.serial = Some(CAUGHT_UP);
        Ok(true)
    }

    async fn apply(&self, _: &Zone, batch: &Batch) -> Result<Receipt, ProviderError> {
        self.batches.lock().push(batch.clone());
        self.script.lock().pop_front().unwrap_or(Ok(())).map(|()| Receipt::default())
    }
}

struct Always(Arc<Scripted>);

#[async_trait]
impl Connect for Always {
    async fn connect(&self, _: &ProviderSecret) -> Result<Arc<dyn Provider>, InvalidSecret> {
        Ok(self.0.clone())
    }
}

fn secret(key: &str) -> ProviderSecret {
    ProviderSecret::new(ObjectRef::new("dns", "provider"), "scripted", [("KEY", key)])
}

fn zone() -> Zone {
    Zone::named(Name::parse("example.test").unwrap())
}

fn set(number: u32) -> RecordSet {
    RecordSet::text(zone().name.child(&number.to_string()).unwrap(), 60, "text")
}

fn outage() -> ProviderError {
    ProviderError::Unavailable("503".into())
}

async fn create(client: &Client, sets: u32) -> Result<Receipt, ProviderError> {
    client
        .apply(&zone(), Batch::of((0..sets).map(set).map(Change::Create)), Urgency::Failover)
        .await
}

#[tokio::test(start_paused = true)]
async fn a_read_joins_its_pages_through_brief_faults_and_keeps_to_its_scope() {
    let client = Scripted::new([Ok(()), Err(outage()), Err(THROTTLED)]).client().await;
    let all = client.read(&zone(), &Scope::Zone, Urgency::Routine).await.unwrap();
    assert_eq!((all.sets().len(), all.serial), (3, Some(1)));

    let one = client.read(&zone(), &Scope::Text(set(2).key.name), Urgency::Routine).await.unwrap();
    assert_eq!(one.sets().collect::<Vec<_>>(), [&set(2)]);
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_breaks_off_or_never_ends_is_an_error() {
    let script = [Ok(()), Err(outage()), Err(outage()), Err(outage())];
    let client = Scripted::new(script).client().await;
    assert_eq!(client.read(&zone(), &Scope::Zone, Urgency::Routine).await.err(), Some(outage()));
    assert!(matches!(client.zones().await, Err(ProviderError::Unavailable(_))));
}

#[tokio::test]
async fn a_listing_past_the_limit_on_sets_is_an_error() {
    let page =
        async |_| Ok(Page { items: vec![(); 1000], next: Some(Opaque::default()), serial: None });
    let problem = "the listing is past the limit of 500000";
    assert_eq!(all_pages(page).await.err(), Some(ProviderError::Unavailable(problem.into())));
}

#[tokio::test(start_paused = true)]
async fn in_a_failover_a_busy_server_is_asked_six_more_times_in_about_a_second() {
    for (refusals, error) in [(6, None), (7, Some(BUSY))] {
        let client = Scripted::new(vec![Err(BUSY); refusals]).client().await;
        let start = Instant::now();
        assert_eq!(client.read(&zone(), &Scope::Zone, Urgency::Failover).await.err(), error);
        assert!((600..1300).contains(&start.elapsed().as_millis()), "{:?}", start.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn a_routine_listing_is_asked_for_fifteen_more_times_in_about_five_seconds() {
    for (refusals, error) in [(15, None), (16, Some(BUSY))] {
        let client = Scripted::new(vec![Err(BUSY); refusals]).client().await;
        let start = Instant::now();
        assert_eq!(client.read(&zone(), &Scope::Zone, Urgency::Routine).await.err(), error);
        assert!((3500..7100).contains(&start.elapsed().as_millis()), "{:?}", start.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn catching_up_gives_way_to_a_listing_only_when_the_server_stays_busy() {
    for (refusals, serial) in [(6, CAUGHT_UP), (7, 1)] {
        let client = Scripted::new(vec![Err(BUSY); refusals]).client().await;
        let last = Some(Snapshot::new(zone().name, []));
        let sets = client.read_again(&zone(), last, Urgency::Routine).await.unwrap();
        assert_eq!(sets.serial, Some(serial));
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_is_sent_again_after_a_throttle_and_never_after_an_outage() {
    let retry_after = Some(Duration::from_secs(7));
    let provider = Scripted::new([Err(ProviderError::Throttled { retry_after }), Err(outage())]);
    let start = Instant::now();
    assert_eq!(create(&*provider.client().await, 1).await, Err(outage()));
    assert_eq!((provider.batches.lock().len(), start.elapsed().as_secs()), (2, 7));
}

#[tokio::test(start_paused = true)]
async fn a_throttle_that_names_its_wait_costs_no_more_than_that() {
    let requests = Some(Bucket { burst: 90, per_second: 0.5 });
    let throttled = ProviderError::Throttled { retry_after: Some(Duration::from_secs(1)) };
    let provider = Scripted::with_rates(Rates { requests, ..Rates::default() }, [Err(throttled)]);
    let start = Instant::now();
    provider.client().await.read(&zone(), &Scope::Zone, Urgency::Routine).await.unwrap();
    assert_eq!(start.elapsed().as_secs(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_brief_throttle_costs_no_change_tokens() {
    let client = Scripted::new(vec![Err(THROTTLED); 3]).client().await;
    let start = Instant::now();
    create(&client, 30).await.unwrap();
    assert_eq!((client.change_tokens(), start.elapsed() < BRIEF_THROTTLE), (Some(60), true));
}

#[tokio::test(start_paused = true)]
async fn endless_throttling_empties_the_estimate_and_is_given_up() {
    let client = Scripted::new(vec![Err(THROTTLED); 1000]).client().await;
    let start = Instant::now();
    assert_eq!(create(&client, 1).await, Err(THROTTLED));
    assert!(start.elapsed() < 2 * THROTTLE_PATIENCE);
    assert_eq!(client.change_tokens(), Some(0));
}

#[tokio::test(start_paused = true)]
async fn a_provider_gets_only_the_guards_it_enforces() {
    let provider = Scripted::new([]);
    let guards = vec![Guard::Holds(set(1)), Guard::Absent(set(2).key)];
    let batch = Batch { guards, changes: vec![Change::Create(set(3))] };
    provider.client().await.apply(&zone(), batch, Urgency::Routine).await.unwrap();
    assert_eq!(provider.batches.lock()[0].guards, [Guard::Holds(set(1))]);
}

#[tokio::test(start_paused = true)]
async fn clients_of_one_account_share_its_buckets() {
    let clients = Scripted::new([]).clients();
    let first = clients.open(&secret("first")).await.unwrap();
    let second = clients.open(&secret("second")).await.unwrap();
    create(&first, 30).await.unwrap();
    assert_eq!(second.change_tokens(), Some(60));
    assert!(Arc::ptr_eq(&first, &clients.open(&secret("first")).await.unwrap()));
}
